// A plot of the history. It stretches to its box, so its labels are HTML and its lines keep their width.

import { h, redraw, svg } from "./dom.js";
import { clock } from "./format.js";
import { model } from "./model.js";
import { param } from "./route.js";

export const spans = [{ title: "5 min", minutes: 5 }, { title: "15 min", minutes: 15 }, { title: "1 h", minutes: 60 }];
export const span = () => spans.find((s) => String(s.minutes) === param("minutes")) ?? spans[0];

const [width, height] = [1000, 100];
const maxBuckets = 150;
const sampleEvery = 2000;
const shortest = 30_000;

let cursor = null; // the time that the visitor points at, in every plot at once

/** buckets merges neighbouring points, on a fixed grid so that a line does not shiver as it moves. */
export function buckets() {
  const length = span().minutes * 60_000;
  const points = model.points.filter((p) => p.at > model.state.at - length);
  const size = Math.floor(points.length / maxBuckets) * sampleEvery;
  const groups = size > sampleEvery ? [...Map.groupBy(points, (p) => Math.floor(p.at / size)).values()] : points.map((p) => [p]);
  return groups.map((group) => ({ ...group.at(-1), sum: (field) => group.reduce((sum, p) => sum + p[field], 0) }));
}

/** Each of lines has a title, a tone and value(bucket), which may be null. The scale reaches at least to least, so that noise looks small. */
export function plot(title, data, lines, show, least) {
  const end = data.at(-1)?.at ?? model.state.at;
  const start = Math.min(data[0]?.at ?? end, end - shortest);
  const top = roundUp(Math.max(least, ...lines.flatMap((line) => data.map((b) => line.value(b) ?? 0))));
  const x = (at) => (((at - start) / (end - start)) * width).toFixed(1);
  const y = (value) => (height - (value / top) * height).toFixed(1);
  const pointed = cursor == null ? -1 : data.findLastIndex((b, i) => b.at <= cursor + sampleEvery / 2 || i === 0);
  const current = data.at(pointed);

  const point = (at) => { cursor = at; redraw(); };
  const events = {
    onpointermove(event) {
      const box = event.currentTarget.getBoundingClientRect();
      point(start + ((event.clientX - box.left) / box.width) * (end - start));
    },
    onkeydown(event) {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step) point(data[(pointed < 0 ? data.length : pointed) + step]?.at ?? cursor);
    },
    onpointerleave: () => point(null),
    onblur: () => point(null),
  };

  return h("figure.plot",
    h("figcaption", h("h3", title),
      lines.map((line) => h(`span.key.${line.tone}`, line.title, h("b", show(current && line.value(current)))))),
    h("div.scale", [top, top / 2, 0].map((value) => h("span", value ? show(value) : "0"))),
    h("div.area", { tabindex: 0, role: "img", "aria-label": `${title} over time. The arrow keys move through it.`, ...events },
      svg("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" },
        svg("path.grid", { d: [0, height / 2, height].map((at) => `M0 ${at}H${width}`).join("") }),
        lines.toReversed().map((line) => {
          const known = data.filter((b) => line.value(b) != null);
          const d = `M${known.map((b) => `${x(b.at)} ${y(line.value(b))}`).join("L")}`;
          return known.length > 0 && svg(`g.${line.tone}`,
            line === lines[0] && svg("path.fill", { d: `${d}V${height}H${x(known[0].at)}Z` }),
            svg("path.line", { d }));
        }),
        pointed >= 0 && svg("path.cursor", { d: `M${x(current.at)} 0V${height}` }))),
    h("div.times", h("span", clock(start)), pointed >= 0 && h("b", clock(current.at)), h("span", clock(end))));
}

/** roundUp gives a top for the scale whose half is round too. */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((step) => step * unit >= value);
}
