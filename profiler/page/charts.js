// The scaling, memory and counter charts.

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// A curve is {name, colour, points, dots}. `x` is {most, ticks, label}, and `y` is {label, unit}.
function addChart(title, note, curves, x, y) {
  const [width, height, left, right, top, bottom] = [560, 170, 62, 24, 10, 22];
  const values = curves.flatMap((curve) => curve.points.map((point) => point[1]));
  const least = values.reduce((a, b) => Math.min(a, b), 0);
  const most = values.reduce((a, b) => Math.max(a, b), least) * 1.05 || 1;
  const across = (value) => left + ((width - left - right) * value) / x.most;
  const up = (value) => top + ((height - top - bottom) * (most - value)) / (most - least || 1);
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title });
  const unit = y.unit?.(most) ?? 1;
  for (const value of ticks(least / unit, most / unit, 4).map((tick) => tick * unit))
    svg.append(shape("line", { x1: left, x2: width - right, y1: up(value), y2: up(value) }),
      shape("text", { x: left - 8, y: up(value) + 4, "text-anchor": "end" }, value ? y.label(value) : "0"));
  for (const value of x.ticks)
    svg.append(shape("text", { x: across(value), y: height - 5, "text-anchor": "middle" }, x.label(value)));
  for (const { colour, points, dots } of curves) {
    svg.append(shape("path", { style: `stroke:${colour}`, d: "M" + points.map(([a, b]) => `${across(a)} ${up(b)}`).join("L") }));
    for (const [a, b] of dots ? points : [])
      svg.append(shape("circle", { cx: across(a), cy: up(b), r: 4, style: `fill:${colour}` }, shape("title", {}, y.label(b))));
  }
  $("charts").append(element("section", { className: "card" }, element("h2", {}, title), svg,
    element("p", { className: "legend quiet" }, ...curves.map((curve) => element("span", {}, swatch(curve.colour), curve.name))),
    element("p", { className: "quiet" }, note)));
}

function showScaling() {
  const points = summary.predicted.map((row) => [Math.log2(row.workers), row.wall_us * 1000]);
  addChart("Wall time by workers", `Assuming that ${summary.assumptions}.`,
    [{ name: "Predicted", colour: PALETTE[0], points, dots: true },
      { name: "This run", colour: "var(--path)", points: [[Math.log2(summary.workers), wall]], dots: true }],
    { most: Math.max(points.at(-1)[0], Math.log2(summary.workers)), ticks: points.map(([x]) => x), label: (x) => 2 ** x },
    { label: time });
}

// Steps, with no more detail than shows: the extremes and the last value in each slice of time.
function stepped(points) {
  const steps = [];
  points.sort((a, b) => a[0] - b[0]);
  for (let i = 0, last = 0; i < points.length;) {
    const start = Math.min(points[i][0], wall), before = last;
    let [low, high] = [Infinity, -Infinity];
    do {
      last = points[i++][1];
      [low, high] = [Math.min(low, last), Math.max(high, last)];
    } while (i < points.length && points[i][0] < start + wall / 600);
    steps.push([start, before], [start, low], [start, high], [start, last]);
  }
  return [...steps, [wall, steps.at(-1)[1]]];
}

function showCounters() {
  const MOST_CHARTS = 8;
  const x = { most: wall, ticks: ticks(0, wall, 6), label: (value) => (value ? time(value) : "0") };
  const [counters, memory] = [new Map(), new Map()];
  for (const [name, isMemory, at, value] of run.points) {
    const series = isMemory ? memory : counters;
    (series.get(name) ?? series.set(name, []).get(name)).push([at, value]);
  }
  const curves = (series) => [...series].map(([name, points], i) =>
    ({ name: strings[name], colour: PALETTE[(i + 1) % PALETTE.length], points: stepped(points) }));
  addChart("Memory", memory.size ? "The data that Rill allocated." : "Rill allocated next to no data.", curves(memory), x,
    { label: bytes, unit: (most) => 1024 ** Math.floor(Math.log2(most) / 10) });
  for (const curve of curves(counters).slice(0, MOST_CHARTS))
    addChart(curve.name, "", [curve], x, { label: (value) => +value.toPrecision(4) });
}

showScaling();
showCounters();
