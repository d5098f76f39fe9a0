import { h } from "./dom.js";
import { ago, count, plural, rate, short } from "./format.js";
import { highlight } from "./highlight.js";
import { counter, model } from "./model.js";
import { card, empty, overflowNote, paged, search, sought, tag, targetName } from "./parts.js";
import { link } from "./route.js";

/** The columns that hold an expression, in the order in which they run. */
export const expressions = ["explode", "vars", "filter", "transform", "target_key", "target_headers"];

export const noProcessor = () => card("No rules", null, empty("This process runs no ", h("code", "rules"), " processor."));

export function rulesView() {
  if (!model.processor) return noProcessor();
  const matches = sought();
  const found = model.rules.filter((r) => matches(r.id, r.source_topic, r.target_topic, ...expressions.map((name) => r[name])));
  return [
    h("div.snapshots", model.processor.snapshots.map(snapshot)),
    card("In the order in which they run", search("Find in the rules"), found.length
      ? paged("shown", found, (page) => h("ol.rows", page.map(rule)))
      : empty(model.rules.length ? "Nothing matches." : "No rules have loaded yet."),
      overflowNote()),
  ];
}

function snapshot(s) {
  const source = s.cached ? "from the history or the cache" : s.final ? "will not change" : `confirmed ${ago(0, s.age * 1000)}`;
  return h("section.card.snapshot",
    h("div.heading", h("h2", s.name), s.held ? tag(s.changes.length ? `${plural(s.held, "change")} held` : "latest held", "warn") : s.refusal ? tag("latest refused", "bad") : s.version ? tag("in force", "good") : tag("awaited", "warn")),
    s.version
      ? [h("p", plural(s.rows, "row"), " · version ", h("code", s.version)), h("p.hint", `Loaded ${ago(s.since, model.state.at)}, ${source}`)]
      : h("p.hint", s.final ? "Its source ended without a snapshot." : "Its source has sent no good snapshot yet."));
}

function rule(r) {
  const results = counter("rule", r.id);
  return h(`li.rule.${r.enabled ? "" : "disabled"}`,
    h("div.heading",
      h("h3", r.id),
      h("span.route", h("code", r.source_topic || "*"), " → ", h("code", targetName(r.target_topic))),
      r.priority !== 0 && tag(`priority ${count(r.priority)}`), r.stop && tag("stop"), !r.enabled && tag("disabled", "warn"),
      h("div.tools",
        results.total > 0 && h("a.results", { href: link("overview", { rule: r.id }) }, h("b", rate(results.rate)), ` · ${short(results.total)} in all`),
        h("a.button", { href: link("playground", { rule: r.id }), "aria-label": `Try ${r.id}` }, "Try"))),
    h("dl", expressions.filter((name) => r[name]).map((name) => [h("dt", name), h("dd", h("code", highlight(r[name])))])));
}
