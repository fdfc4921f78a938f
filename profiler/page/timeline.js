// The timeline. Each row's spans are in order of time, and a pixel is drawn only once.

const [GUTTER, AXIS, ROW, GAP, DEEPEST, MOST_LINKS] = [140, 22, 22, 8, 6, 24];
const canvas = $("timeline"), pen = canvas.getContext("2d");
const view = { from: 0, to: wall, selected: 0, matches: null, found: [], isStale: false };
const kindOf = (i) => run.kinds[spans.kind[i]];
const endOf = (i) => spans.start[i] + spans.length[i];
const isPause = (i) => ["wait", "throttle", "sleep"].includes(kindOf(i));
const colours = strings.map(colourOfName);

// ---- Layout. Tasks that run within a wait stay on its row, drawn over it. ----

const rowOfSpan = new Array(spanCount);
const lanes = run.tracks.map((track) => ({ name: strings[track.name], kind: track.kind, rows: [] }));
for (let i = 1, levels = []; i < spanCount; i++) {
  if (kindOf(i) === "program") continue;
  const depth = spans.depth[i], lane = lanes[spans.track[i]];
  const level = Math.min(depth ? levels[depth - 1] : 0, DEEPEST);
  const isBehind = isPause(i) || ["bookkeeping", "launch"].includes(kindOf(i));
  levels[depth] = level + !isBehind;
  const row = (rowOfSpan[i] = lane.rows[level] ??= { behind: [], front: [], onPath: [] });
  const list = isBehind ? row.behind : row.front;
  if (!list.length || endOf(list.at(-1)) <= spans.start[i]) list.push(i);
  if (spans.onPath[i] && (!row.onPath.length || endOf(row.onPath.at(-1)) <= spans.start[i])) row.onPath.push(i);
}
const shownLanes = lanes.filter((lane) => lane.rows.length || lane.kind === "worker")
  .sort((a, b) => (b.kind === "worker") - (a.kind === "worker") || a.name.localeCompare(b.name, "en", { numeric: true }));
const rows = [];
let height = AXIS;
for (const lane of shownLanes) {
  lane.top = height;
  for (const row of lane.rows.filter(Boolean)) {
    rows.push(Object.assign(row, { top: height }));
    height += ROW;
  }
  height = Math.max(height, lane.top + ROW) + GAP;
}

const plotWidth = () => Math.max(canvas.clientWidth - GUTTER, 1);
const xOf = (at) => GUTTER + ((at - view.from) * plotWidth()) / (view.to - view.from);
const timeAt = (x) => view.from + ((x - GUTTER) * (view.to - view.from)) / plotWidth();

function firstEndingAfter(list, at) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (endOf(list[middle]) < at) low = middle + 1;
    else high = middle;
  }
  return low;
}

// ---- Drawing ----

// Calls `paint` with the place of each span that would show.
function eachVisible(list, paint) {
  const width = canvas.clientWidth, perPixel = (view.to - view.from) / plotWidth();
  const xAt = (at) => GUTTER + (at - view.from) / perPixel;
  for (let k = firstEndingAfter(list, view.from); k < list.length && spans.start[list[k]] <= view.to;) {
    const left = Math.max(xAt(spans.start[list[k]]), GUTTER), size = Math.min(xAt(endOf(list[k])), width) - left;
    paint(list[k], left, Math.max(size > 3 ? size - 1 : size, 1));
    k = size >= 1 ? k + 1 : Math.max(k + 1, firstEndingAfter(list, view.from + (left + 1 - GUTTER) * perPixel));
  }
}

function label(text, left, top, room, colour) {
  const fits = Math.floor((room - 8) / 6.6);
  if (fits < 3) return;
  pen.fillStyle = colour;
  pen.fillText(text.length > fits ? text.slice(0, fits - 1) + "…" : text, left + 4, top + ROW / 2, room - 8);
}

function drawRow(row, theme) {
  const bar = (colour) => (i, left, size) => {
    pen.fillStyle = colour(i);
    pen.fillRect(left, row.top, size, ROW - 2);
  };
  const named = (i, left, size) => {
    bar(() => colours[spans.name[i]])(i, left, size);
    label(strings[spans.name[i]], left, row.top, size, "#10161d");
  };
  pen.globalAlpha = view.matches ? 0.2 : 1;
  eachVisible(row.behind, bar(() => theme.pause));
  eachVisible(row.front, named);
  pen.globalAlpha = 1;
  eachVisible(view.matches?.get(row) ?? [], named);
  pen.fillStyle = theme.path;
  if ($("show-path").checked) eachVisible(row.onPath, (i, left, size) => pen.fillRect(left, row.top + ROW - 7, size, 5));
}

function linksOf(span, side) {
  const found = [];
  for (let k = 0; k < links[side].length; k++) if (links[1 - side][k] === span) found.push(links[side][k]);
  return found;
}

function drawSelection(theme) {
  const limited = (x) => Math.min(Math.max(x, -1e4), 1e5);
  const outline = (i) => {
    const left = limited(xOf(spans.start[i]));
    pen.strokeRect(left, rowOfSpan[i].top, Math.max(limited(xOf(endOf(i))) - left, 2), ROW - 2);
  };
  const connect = (from, to) => {
    const [x, y, x2, y2] = [limited(xOf(Math.min(endOf(from), endOf(to)))), rowOfSpan[from].top + ROW / 2,
      limited(xOf(isPause(to) ? endOf(to) : spans.start[to])), rowOfSpan[to].top + ROW / 2];
    pen.stroke(new Path2D(`M${x} ${y}C${x + 30} ${y} ${x2 - 30} ${y2} ${x2} ${y2}m-6 -4l6 4l-6 4`));
  };
  pen.save();
  pen.clip(new Path2D(`M${GUTTER} 0h${plotWidth()}v${height}H${GUTTER}z`));
  pen.strokeStyle = theme.ink;
  for (const i of view.before.slice(0, MOST_LINKS)) connect(i, view.selected), outline(i);
  for (const i of view.after.slice(0, MOST_LINKS)) connect(view.selected, i), outline(i);
  pen.lineWidth = 2.5;
  outline(view.selected);
  pen.restore();
}

function draw() {
  view.isStale = false;
  const style = getComputedStyle(canvas), scale = Math.min(devicePixelRatio, 30000 / height);
  const theme = Object.fromEntries(["ink", "quiet", "line", "path", "pause"].map((name) => [name, style.getPropertyValue(`--${name}`)]));
  canvas.style.height = `${height}px`;
  Object.assign(canvas, { width: canvas.clientWidth * scale, height: height * scale });
  pen.scale(scale, scale);
  Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
  for (const at of ticks(view.from, view.to, plotWidth() / 110)) {
    pen.fillStyle = theme.line;
    pen.fillRect(xOf(at), 0, 1, height);
    if (xOf(at) < canvas.clientWidth - 50) label(at ? time(at, 12) : "0", xOf(at), -3, 120, theme.quiet);
  }
  for (const lane of shownLanes) label(lane.name, -4, lane.top, GUTTER, theme.ink);
  for (const row of rows) drawRow(row, theme);
  if (view.selected) drawSelection(theme);
}

function redraw() {
  if (!view.isStale) requestAnimationFrame(draw);
  view.isStale = true;
}

// ---- Selecting and searching ----

function show(from, to) {
  const length = Math.min(Math.max(to - from, 100), wall);
  view.from = Math.min(Math.max((from + to - length) / 2, 0), wall - length);
  view.to = view.from + length;
  redraw();
}

const titleOf = (i) => strings[spans.name[i]] + (spans.annotation[i] ? ` (${strings[spans.annotation[i]]})` : "");

function goTo(i) {
  const room = Math.max(spans.length[i], 50) * 10;
  if (spans.start[i] < view.from || endOf(i) > view.to || xOf(endOf(i)) - xOf(spans.start[i]) < 4)
    show(spans.start[i] - room, endOf(i) + room);
  select(i);
}

function factsOf(i) {
  const [kind, amount, wasSubmitted] = [kindOf(i), spans.amount[i], spans.waited[i] >= 0];
  const ifAny = (value) => value > 0 && time(value);
  return [["Kind", kind + (spans.failed[i] ? ", failed or skipped" : "")], ["On", lanes[spans.track[i]].name],
    ["Start", time(spans.start[i], 5)], ["Length", time(spans.length[i])], ["Work", ifAny(spans.length[i] - spans.idle[i])],
    ["Blocked", ifAny(spans.blocked[i])], ["Preempted", ifAny(spans.preempted[i])], ["Datum", strings[spans.datum[i]]],
    ["Waited for others", wasSubmitted && time(spans.waited[i])], ["Queued for", wasSubmitted && time(spans.queued[i])],
    [kind === "copy" ? "Cause" : "Shapes", strings[spans.detail[i]]],
    kind === "copy" ? ["Size", bytes(amount)] : kind === "wait" ? ["Pieces", amount]
      : kind === "part" ? ["Longest piece", amount && time(amount)] : ["Item", amount && count(amount - 1)],
    ["From", spans.parent[i] && titleOf(spans.parent[i])], ["Critical path", spans.onPath[i] && "yes", "path"],
  ].filter(([, value]) => value);
}

function select(i) {
  Object.assign(view, { selected: i, before: linksOf(i, 0), after: linksOf(i, 1) });
  const buttons = (id, title, list) => element("div", { id, className: "links" }, element("span", { className: "quiet" }, title),
    ...list.slice(0, MOST_LINKS).map((other) => element("button", { onclick: () => goTo(other) }, titleOf(other))),
    list.length > MOST_LINKS ? `and ${count(list.length - MOST_LINKS)} more` : list.length ? "" : "nothing");
  $("details").hidden = !i;
  if (i) $("details").replaceChildren(element("h2", {}, titleOf(i)), element("dl", {}, ...terms(factsOf(i))),
    buttons("needs", "Needs", view.before), buttons("feeds", "Needed by", view.after));
  redraw();
}

function spanAt(event) {
  const row = event.offsetX >= GUTTER && rows.find(({ top }) => event.offsetY >= top && event.offsetY < top + ROW);
  const near = (list, slack) => {
    const i = list[firstEndingAfter(list, timeAt(event.offsetX - slack))];
    return spans.start[i] <= timeAt(event.offsetX + slack) ? i : 0;
  };
  return row ? near(row.front, 0) || near(row.front, 2) || near(row.behind, 0) : 0;
}

function search() {
  const wanted = $("search").value.trim().toLowerCase();
  const fits = strings.map((text) => text.toLowerCase().includes(wanted));
  Object.assign(view, { matches: wanted ? new Map(rows.map((row) => [row, []])) : null, found: [] });
  for (let i = 1; wanted && i < spanCount; i++) {
    if (rowOfSpan[i] && kindOf(i) !== "launch" && [spans.name, spans.annotation, spans.detail, spans.datum].some((column) => fits[column[i]])) {
      view.found.push(i);
      view.matches.get(rowOfSpan[i]).push(i);
    }
  }
  view.found.sort((a, b) => spans.start[a] - spans.start[b]);
  $("matches").textContent = wanted && `${count(view.found.length)} found`;
  redraw();
}

// ---- Input ----

function zoom(factor, at = (view.from + view.to) / 2) {
  if (factor > 1 || view.to - view.from > 100) show(at - (at - view.from) * factor, at + (view.to - at) * factor);
}

function move(pixels) {
  show(timeAt(GUTTER + pixels), timeAt(GUTTER + plotWidth() + pixels));
}

let dragged = 0;
canvas.onpointerdown = (event) => {
  dragged = 0;
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  const i = spanAt(event);
  canvas.title = i ? `${titleOf(i)}: ${time(spans.length[i])}` : "";
  if (!event.buttons) return;
  dragged += Math.abs(event.movementX);
  move(-event.movementX);
};
canvas.onclick = (event) => void (dragged < 4 && select(spanAt(event)));
canvas.onwheel = (event) => {
  if (event.offsetX < GUTTER) return; // so that the page can still be scrolled
  event.preventDefault();
  move(event.deltaX);
  zoom(Math.exp(event.deltaY / (event.deltaMode ? 10 : 300)), timeAt(event.offsetX));
};
canvas.onkeydown = (event) => void { "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2),
  ArrowLeft: () => move(-100), ArrowRight: () => move(100), Escape: () => select(0) }[event.key]?.();
$("search").oninput = search;
$("search").onkeydown = (event) => {
  if (event.key === "Enter" && view.found.length) goTo(view.found[(view.found.indexOf(view.selected) + 1) % view.found.length]);
};
$("reset").onclick = () => show(0, wall);
$("show-path").onchange = window.onresize = matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
draw();
