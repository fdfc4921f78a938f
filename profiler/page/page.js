// The run, and the parts of the page that are text. Names only ever become text nodes.
"use strict";

const $ = (id) => document.getElementById(id);
const summary = run.summary;
const wall = Math.max(summary.wall_us * 1000, 1);

// Columns come as differences. html.c lists the spans' fields.
function summed(steps, lengths) {
  const values = new Float64Array(steps.length);
  for (let i = 0, last = 0; i < steps.length; last += lengths?.[i] ?? 0, i++) values[i] = last += steps[i];
  return values;
}
const spans = Object.fromEntries(Object.entries(run.spans).map(([field, steps]) => [field, summed(steps)]));
spans.start = summed(run.spans.start, spans.length);
const spanCount = spans.start.length, links = run.links.map((steps) => summed(steps));
run.spans = run.links = null;

const printable = (text) => text.replace(/[\p{Cc}\p{Bidi_Control}]/gu,
  (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
const strings = run.strings.map(printable);

function scaled(value, step, units, digits = 3) {
  let unit = 0;
  for (; unit < units.length - 1 && Math.abs(value) >= 999.5; unit++) value /= step;
  return `${+value.toPrecision(digits)} ${units[unit]}`;
}
const time = (ns, digits) => scaled(ns, 1000, ["ns", "µs", "ms", "s"], digits);
const timeUs = (us) => time(us * 1000);
const bytes = (n) => scaled(n, 1024, ["B", "KiB", "MiB", "GiB"]);
const count = (n) => n.toLocaleString("en");
const share = (part, whole) => `${Math.round(whole ? (100 * part) / whole : 0)}%`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function swatch(colour) {
  const made = element("span", { className: "swatch" });
  made.style.background = colour;
  return made;
}

// None is near the critical path's orange. The names with most work get one each.
const PALETTE = ["#5b9bd9", "#57b8a2", "#9b87d6", "#8fba5c", "#5cb9d6", "#c98cc4", "#c2b15c", "#8497b0"];
const ranks = new Map(summary.names.map((row, rank) => [printable(row.name), rank]));
const colourOfName = (name) => PALETTE[(ranks.get(name) ?? PALETTE.length - 1) % PALETTE.length];

const terms = (pairs) => pairs.map(([term, value, className = ""]) =>
  element("div", {}, element("dt", {}, term), element("dd", { className }, value)));

function fillTable(id, heads, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, ...[cell].flat())));
  $(id).append(row("th", heads), ...rows.map((cells) => row("td", cells)));
}

function showSummary() {
  document.title = `${($("title").textContent = printable(run.title))} · Rill report`;
  $("counts").textContent = [["tasks", "Tasks"], ["stages", "Batch stages"], ["workers", "Workers"],
    ["failed", "Failed or skipped"], ["copies", "Copies"], ["steals", "Steals"]]
    .filter(([key]) => summary[key]).map(([key, label]) => `${label} ${count(summary[key])}`).join(" · ");
  $("totals").append(...terms([["Wall time", timeUs(summary.wall_us)], ["Work", timeUs(summary.work_us)],
    ["Critical path", timeUs(summary.span_us), "path"], ["Parallelism", summary.parallelism.toFixed(1)]]));
  $("warning").textContent = (summary.complete ? "" : "The trace is incomplete, so this covers only a part of the run. ") +
    (summary.dropped_events ? `Events dropped: ${count(summary.dropped_events)}.` : "");
  $("warning").hidden = !$("warning").textContent;

  $("findings").append(...summary.findings.map((finding) => element("div", { className: "card finding" },
    element("h2", {}, element("span", {}, finding.kind), element("span", { className: "path" },
      `${timeUs(finding.cost_us)} · ${share(finding.cost_us, summary.wall_us)}`)),
    element("p", {}, printable(finding.what)), element("p", { className: "advice" }, finding.advice))));
  if (!summary.findings.length) $("findings").append(element("div", { className: "card" }, "No findings."));

  fillTable("names", ["Name", "Count", "Total", "Median", "Longest", "On path", "Blocked", "Bound by"], summary.names.slice(0, 20).map((row) =>
    [[swatch(colourOfName(printable(row.name))), printable(row.name)], count(row.count), timeUs(row.total_us),
      timeUs(row.median_us), timeUs(row.longest_us), row.path_count ? timeUs(row.path_us) : "–",
      share(row.blocked_us, row.total_us), row.bound ?? "–"]));
  const rate = (value) => (value ? value.toFixed(value < 100 ? 1 : 0) : "–");
  $("by-layer").hidden = !summary.layers.length;
  fillTable("layers", ["Layer", "Time", "GFLOP/s", "GB/s"], summary.layers.slice(0, 20).map((row) =>
    [printable(row.name), timeUs(row.total_us), rate(row.gflop_per_s), rate(row.gb_per_s)]));
  fillTable("waiting", ["Cause", "Time", "Of all their time"], summary.waiting.map((row) =>
    [row.cause, timeUs(row.idle_us), share(row.idle_us, summary.wall_us * summary.workers)]));
}

// Round values from `from` to `to`, about `wanted` of them.
function ticks(from, to, wanted) {
  const rough = (to - from) / wanted || 1, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.min(Math.floor(to / step) - first + 1, 50) }, (_, i) => (first + i) * step);
}

showSummary();
