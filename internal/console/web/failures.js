import { h } from "./dom.js";
import { ago, plural, rate } from "./format.js";
import { counter, model } from "./model.js";
import { card, empty, fault, paged, search, sought, table, tag } from "./parts.js";
import { link } from "./route.js";

export function failuresView() {
  const all = model.processor?.failures ?? [];
  const matches = sought();
  const found = all.filter((f) => matches(f.fault.rule, f.fault.kind, f.fault.cause, f.topic));
  // By the minute first, so that causes that strike all the time do not change places at each refresh.
  const minutes = (f) => Math.floor((model.state.at - f.last) / 60_000);
  found.sort((a, b) => minutes(a) - minutes(b) || b.count - a.count);
  const letters = [...model.state.deadLetters.keys()].map((name) => ({ name, ...counter("deadLetters", name) }));
  return [
    card("Failures in the rules, by cause", search("Find a rule, topic or cause"), found.length
      ? paged("shown", found, (page) => h("ol.rows", page.map(failure)))
      : empty(all.length ? "Nothing matches." : "No rule has failed on a record.")),
    card("Dead letters", null, letters.length
      ? [
        table("letters", letters, { title: "Cause", show: (row) => row.name }, [
          { title: "Rate", value: (row) => row.rate, show: rate },
          { title: "Committed", value: (row) => row.total },
        ]),
        h("p.hint.foot", "Once the cause is mended, ", h("code", "sluice replay CONFIG"), " runs them again."),
      ]
      : empty("This process has written none.")),
  ];
}

function failure(f) {
  const { rule, kind } = f.fault;
  return h("li.failure",
    h("div.heading",
      h("h3", plural(f.count, "failure")), tag(kind, "bad"), h("span.hint", `the latest ${ago(f.last, model.state.at)}`),
      h("div.tools", model.rules.some((r) => r.id === rule) &&
        h("a.button", { href: link("playground", { rule, topic: f.topic }), "aria-label": `Try ${rule}` }, "Try"))),
    fault(f.fault),
    f.topic && h("p.hint", "See the last record with ", h("code.command", `sluice rules try CONFIG --topic ${shellWord(`${f.topic}:${f.partition}:${f.offset}`)}`)));
}

// Kafka's topic names need no quotes, but another input may set any text as the topic.
const shellWord = (text) => (/^[\w.:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
