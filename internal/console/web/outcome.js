// What the playground's rule makes of its record, and why.

import { h } from "./dom.js";
import { draft } from "./draft.js";
import { count, plural } from "./format.js";
import { highlight, pretty } from "./highlight.js";
import { card, check, empty, fault, refusal, tag, targetName } from "./parts.js";

const tones = { matched: "good", failed: "bad", dropped: "warn", withheld: "warn" };

export function outcomeCard() {
  const { outcome, error } = draft;
  return h("div.outcome", card("Result", check(draft, "alone", "This rule alone"),
    error ? h("p.verdict.bad", { role: "status" }, error) : outcome ? [summary(outcome), details(outcome)] : empty("Trying…"),
    h("p.hint.foot", "Nothing here reaches the running job. ", h("code", "lookup"), " reads the live tables, and ",
      h("code", "secret"), " gives a stand-in, so keyed hashes differ from the real ones.")));
}

export function summary({ refusal, failure, failures, results, moreResults }) {
  const [tone, text] =
    refusal ? ["bad", "The rule would be refused"]
    : failure ? ["bad", "The record would fail"]
    : failures.length ? ["bad", `${plural(failures.length, "rule")} would fail; the others give ${plural(results.length + moreResults, "result")}`]
    : results.length ? ["good", plural(results.length + moreResults, "result")]
    : ["idle", "No result: the record would be dropped"];
  return h(`p.verdict.${tone}`, { role: "status" }, text);
}

const details = (o) => [
  o.refusal && refusal(o.refusal),
  o.failure && fault(o.failure),
  o.failures.map((f) => fault(f)),
  o.results.map(result),
  o.moreResults > 0 && h("p.hint", `And ${count(o.moreResults)} more.`),
  !o.refusal && !o.moreSteps && !o.steps.some(isEdited) && h("p.hint.part", "The rule's source_topic does not match the record's topic."),
  o.steps.length > 0 && [h("h3.part", "Verdicts"), h("ol.steps", o.steps.map(step))],
  o.moreSteps > 0 && h("p.hint", `And ${plural(o.moreSteps, "more rule")}.`),
];

function result(r) {
  return h("div.result",
    h("p", h("code.place", targetName(r.target)), h("span.hint", r.key == null ? "no key" : ["key ", h("code", r.key)], " · by ", h("code", r.rule))),
    r.headers.length > 0 && h("dl", r.headers.map(({ key, value }) => [h("dt", key), h("dd", h("code", value ?? "null"))])),
    h("pre", { tabindex: 0 }, r.value == null ? h("i", "a tombstone") : pretty(r.value)));
}

const isEdited = (s) => s.rule === draft.rule.id.trim();

function step(s) {
  const reads = new Map(s.reads?.map((read) => [`${read.expr} ${read.value}`, read])); // several columns may read the same
  return h("li",
    h("p", h("code.place", s.rule), tag(s.verdict, tones[s.verdict]), isEdited(s) && h("span.hint", "the rule being edited")),
    h("dl", [...reads.values()].map((read) => [h("dt", read.expr), h("dd", h("code", highlight(read.value)))])));
}
