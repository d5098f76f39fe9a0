import { h, redraw } from "./dom.js";
import { draft, open, tryDraft } from "./draft.js";
import { model } from "./model.js";
import { outcomeCard, summary } from "./outcome.js";
import { card, check } from "./parts.js";
import { change, param } from "./route.js";
import { noProcessor } from "./rules.js";

const maxChoices = 200;

export function playgroundView() {
  if (!model.processor) return noProcessor();
  open(param("rule"), param("topic"));
  tryDraft();
  // In a narrow window the result is out of sight, so its summary is pinned below the fields.
  const pinned = draft.outcome && h("div.pinned", summary(draft.outcome));
  return [h("div.stack", ruleCard(), recordCard(), pinned), outcomeCard()];
}

function ruleCard() {
  const wrong = new Set([...(draft.outcome?.refusal?.faults ?? []), draft.outcome?.failure, ...(draft.outcome?.failures ?? [])].filter((f) => f?.rule === draft.rule.id).map((f) => f.column));
  const column = (name, placeholder, lines) => field(draft.rule, name, { placeholder, lines, wrong: wrong.has(name) });
  const rare = ["explode", "vars", "target_headers"];
  return card("Rule", ruleChooser(), h("div.fields",
    column("id"),
    column("source_topic", "every topic"),
    column("filter", "true", 1),
    column("transform", "the value passes unchanged", 2),
    column("target_topic", "left to the output"),
    column("target_key", "unchanged"),
    h("details", { open: rare.some((name) => draft.rule[name]) && "" },
      h("summary", "More columns"),
      h("div.fields",
        column("explode", "once", 1), column("vars", "none", 1), column("target_headers", "unchanged", 1), column("priority", "0"),
        h("div.checks", check(draft.rule, "stop", "stop"), check(draft.rule, "enabled", "enabled"))))));
}

/** Of thousands of rules it lists the first; the Rules view finds any. */
function ruleChooser() {
  const ids = new Set([...model.rules.slice(0, maxChoices).map((rule) => rule.id), draft.replaces]);
  const choose = (id) => { draft.opened = null; change({ rule: id, topic: null }); };
  return h("div.tools",
    h("select", { "aria-label": "Start from", value: draft.replaces, onchange: (e) => choose(e.target.value) },
      h("option", { value: "" }, "A new rule"), [...ids].filter(Boolean).map((id) => h("option", { value: id }, id))),
    h("button", { onclick: () => choose(draft.replaces) }, "Reset"));
}

function recordCard() {
  const { record } = draft;
  return card("Record", draft.madeUp && h("span.hint", "Made up to fit the rule. Paste your own."), h("div.fields",
    field(record, "topic"),
    field(record, "key", { placeholder: "none" }),
    field(record, "value", { lines: 3, disabled: record.tombstone, edited: () => (draft.madeUp = false) }),
    h("details", h("summary", "Headers and tombstone"), h("div.fields",
      field(record, "headers", { placeholder: "name: value, one a line", lines: 1 }),
      check(record, "tombstone", "The value is null")))));
}

/** field edits object[name]. With lines, it is as wide as the card and grows with its text. */
function field(object, name, { placeholder, lines, wrong, disabled, edited } = {}) {
  const value = String(object[name] ?? "");
  return h(`label.${lines ? "wide" : ""}`, h("span", name), h(lines ? "textarea" : "input", {
    name, placeholder, value, disabled, "aria-invalid": wrong && "true",
    rows: lines && Math.min(Math.max(lines, value.split("\n").length), 14),
    spellcheck: "false", autocomplete: "off", autocapitalize: "off",
    oninput(event) {
      object[name] = event.target.value;
      edited?.();
      redraw();
    },
  }));
}
