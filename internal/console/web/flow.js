// Draws the graph. Nodes have a fixed height, so the ribbons between them need no measuring.

import { h, svg } from "./dom.js";
import { rate, short } from "./format.js";
import { columns, graph } from "./graph.js";
import { model } from "./model.js";
import { card, empty, overflow, overflowNote, search } from "./parts.js";
import { here, link, param } from "./route.js";

const [nodeHeight, nodeGap] = [48, 8]; // as in views.css
const [thinnest, thickest] = [1, nodeHeight - 14];
const titles = ["Source topics", "Rules", "Target topics"];

export function flowCard() {
  const { nodes, links } = graph();
  const focused = columns.some((column) => param(column) != null);
  const tools = h("div.tools",
    focused && h("a.button", { id: "unfocus", href: here({ topic: null, rule: null, target: null }) }, "Show all"),
    h("span", { id: "flow-search" }, search("Find a topic or rule")));
  if (nodes.every((column) => column.length === 0)) {
    return card("Flow", tools, empty(focused || param("q") ? "Nothing matches." : "No record has come yet."));
  }
  const height = Math.max(...nodes.map(heightOf));
  const middle = new Map(nodes.flatMap((column) =>
    column.map((node, i) => [node, (height - heightOf(column)) / 2 + i * (nodeHeight + nodeGap) + nodeHeight / 2])));
  const width = widths(links);
  return card("Flow", tools, h("div.flow", nodes.map((column, i) => [
    i > 0 && ribbons(links[i - 1], middle, height, width),
    h("div.column", h("h3", titles[i]),
      h("ul", column.length ? column.map((node) => h("li", nodeBox(node, columns[i]))) : h("li.hint", "None"))),
  ])), overflowNote());
}

const heightOf = (column) => column.length * (nodeHeight + nodeGap) - nodeGap;

function nodeBox(node, column) {
  const chosen = param(column) === node.id;
  const { written } = model.state;
  const unwritten = column === "target" && node.id && node.id !== overflow && written.size > 0 && !written.get(node.id);
  const elsewhere = { failed: "failures", rest: column === "rule" ? "rules" : "topics" }[node.tone];
  const href = node.tone ? elsewhere && link(elsewhere) : here({ [column]: chosen ? null : node.id });
  return h(`${href ? "a" : "div"}.node.${node.tone ?? ""}`, { href, title: node.title, "aria-current": chosen && "true" },
    h("span.name", node.title),
    h(`span.rate.${node.rate ? "" : "zero"}`, rate(node.rate)),
    h("span.detail", `${short(node.total)} in all`, node.lag > 0 && ` · lag ${short(node.lag)}`, unwritten && " · none committed"));
}

/** widths gives a link's width, on one scale for both gaps. When nothing flows, it shows what has. */
function widths(gaps) {
  const measure = gaps.flat().some((l) => l.rate > 0) ? "rate" : "total";
  const bundles = gaps.flatMap((links) => ["from", "to"].flatMap((end) => [...Map.groupBy(links, (l) => l[end]).values()]));
  const most = Math.max(...bundles.map((bundle) => bundle.reduce((sum, l) => sum + l[measure], 0)));
  return (l) => Math.max(thinnest, (l[measure] / most) * thickest);
}

function ribbons(links, middle, height, width) {
  // At each end, a node's links lie side by side in the order of their other ends, so that they cross least.
  const stack = (end, otherEnd) => new Map([...Map.groupBy(links, (l) => l[end])].flatMap(([node, bundle]) => {
    let edge = middle.get(node) - bundle.reduce((sum, l) => sum + width(l), 0) / 2;
    return bundle.sort((a, b) => middle.get(a[otherEnd]) - middle.get(b[otherEnd])).map((l) => [l, (edge += width(l)) - width(l) / 2]);
  }));
  const [starts, ends] = [stack("from", "to"), stack("to", "from")];
  return svg("svg.ribbons", { viewBox: `0 0 100 ${height}`, height, preserveAspectRatio: "none", "aria-hidden": "true" },
    links.map((l) => svg(`path.${l.to.tone ?? ""}.${l.rate === 0 ? "still" : ""}`,
      { d: `M0 ${starts.get(l)}C50 ${starts.get(l)} 50 ${ends.get(l)} 100 ${ends.get(l)}`, "stroke-width": width(l) },
      svg("title", `${l.from.title} → ${l.to.title}: ${rate(l.rate)}`))));
}
