import { h } from "./dom.js";
import { ago, duration, rate } from "./format.js";
import { counter, model, sources } from "./model.js";
import { card, empty, search, sought, sourceName, table, targetName } from "./parts.js";
import { link } from "./route.js";

const perSecond = { title: "Rate", value: (row) => row.rate, show: rate };

export function topicsView() {
  const matches = sought();
  const list = (id, rows, ...columns) => {
    const found = rows.filter((row) => matches(row.name));
    return found.length ? table(id, found, ...columns) : empty(rows.length ? "Nothing matches." : "None yet.");
  };
  const polls = [...model.state.polls].map(([name, poll]) => ({ name, ...poll }));
  return [
    card("Source topics", search("Find a topic"), list("sources", sources(), nameColumn("topic", sourceName), [
      perSecond,
      { title: "Lag", value: (t) => t.lag },
      { title: "Records", value: (t) => t.total },
      { title: "No result", value: (t) => t.dropped.total },
      { title: "Failed", value: (t) => t.failed.total, tone: "bad" },
    ])),
    card("Target topics", null, list("targets", targets(), nameColumn("target", targetName), [
      perSecond,
      { title: model.state.written.size ? "Committed" : "Results", value: (t) => t.total },
    ])),
    polls.length > 0 && card("Polls", null, list("polls", polls, { title: "Input", show: (p) => p.name }, [
      { title: "Last good", value: (p) => p.age, show: (age) => ago(0, age * 1000) },
      { title: "Writer wait", value: (p) => p.writerWait, show: duration },
      { title: "Rows", value: (p) => p.rows },
      { title: "Failures", value: (p) => p.failures, tone: "bad" },
    ])),
  ];
}

/** A name leads to its part of the flow, where it has one: the dead letter topic has none. */
const nameColumn = (column, title) => ({
  title: "Topic",
  show: ({ name }) => column === "topic" || counter("target", name).total
    ? h("a", { href: link("overview", { [column]: name }) }, title(name))
    : title(name),
});

function targets() {
  const { state, processor } = model;
  if (state.written.size) return [...state.written.keys()].map((name) => ({ name, ...counter("written", name) }));
  return [...new Set(processor?.flows.map((f) => f.target))].map((name) => ({ name, ...counter("target", name) }));
}
