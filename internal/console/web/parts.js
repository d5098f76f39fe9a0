// The pieces that several views are made of.

import { h, redraw } from "./dom.js";
import { byName, count } from "./format.js";
import { model } from "./model.js";
import { change, param } from "./route.js";

const pageLength = 50;

export const card = (title, tools, ...body) => h("section.card", h("div.heading", h("h2", title), tools), body);

export const empty = (...text) => h("p.empty", text);

export const tag = (text, tone = "") => h(`span.tag.${tone}`, text);

/** What stands for an empty name. */
export const sourceName = (topic) => topic || "(no topic)";
export const targetName = (topic) => topic || "(left to the output)";

export const overflow = "(other)"; // telemetry.Overflow

export const overflowNote = () => model.processor?.flows.some((f) => f.target === overflow) &&
  h("p.hint.foot", "Counts are kept for a bounded number of paths. Further ones count under (other), so a busy rule or target may look idle.");

export const search = (label) =>
  h("input", {
    type: "search", placeholder: label, "aria-label": label, "aria-keyshortcuts": "/", spellcheck: "false",
    value: param("q") ?? "", oninput: (e) => change({ q: e.target.value || null }),
  });

/** check edits object[name]. */
export const check = (object, name, title) =>
  h("label.check", h("input", { type: "checkbox", name, checked: object[name], onchange: (e) => { object[name] = e.target.checked; redraw(); } }), title);

/** sought gives a test of whether any of some texts holds what is typed into the search box. */
export function sought() {
  const query = (param("q") ?? "").trim().toLowerCase();
  return (...texts) => !query || texts.some((text) => text?.toLowerCase().includes(query));
}

/** paged builds the first of many items, and a button for more. */
export function paged(id, items, build) {
  const shown = Number(param(id)) || pageLength;
  return [
    build(items.slice(0, shown)),
    items.length > shown && h("p.more", `${count(shown)} of ${count(items.length)}`,
      h("button", { onclick: () => change({ [id]: shown + 2 * pageLength }) }, "Show more")),
  ];
}

/** table sorts by any column. The first is a name; the others have a number in value(row), which show formats. */
export function table(id, rows, first, columns) {
  const order = columns.find((c) => c.title === param(`${id}-by`));
  const sorted = rows.toSorted((a, b) => (order ? (order.value(b) ?? 0) - (order.value(a) ?? 0) : 0) || byName(a.name, b.name));
  const head = (column, title) =>
    h("th", { scope: "col", "aria-sort": column === order && (column ? "descending" : "ascending") },
      h("button", { onclick: () => change({ [`${id}-by`]: column?.title }) }, title));
  const cell = (column, value) => h(`td.${value ? (column.tone ?? "") : "zero"}`, (column.show ?? count)(value));
  return paged(id, sorted, (page) =>
    h("table",
      h("thead", h("tr", head(undefined, first.title), columns.map((c) => head(c, c.title)))),
      h("tbody", page.map((row) => h("tr", h("th", { scope: "row" }, first.show(row)), columns.map((c) => cell(c, c.value(row))))))));
}

/** fault shows a rule's error as `sluice rules check` does: place, cause, caret and hint. */
export function fault(f) {
  const [line, caret] = f.caret.split("\n");
  const place = f.rule || (f.row ? `row ${f.row}` : "");
  return h("div.fault",
    h("p", place && h("code.place", place, f.column && h("span", ` · ${f.column}`)), f.cause),
    f.caret && h("pre.caret", { tabindex: 0 }, line, "\n", h("b", caret)),
    f.hint && h("p.hint", h("b", "Hint: "), f.hint));
}

export const refusal = ({ faults, more }) => [faults.map(fault), more > 0 && h("p.hint", `And ${count(more)} more, which `, h("code", "sluice rules check"), " lists.")];
