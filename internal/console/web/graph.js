// Turns the counts into three columns of nodes and the links between them, few enough to read.

import { byName, count } from "./format.js";
import { counter, model, sources } from "./model.js";
import { sought, sourceName, targetName } from "./parts.js";
import { param } from "./route.js";

export const columns = ["topic", "rule", "target"];

const maxNodes = 8;

// Nodes that are no rule. No id is one of these, since ids are text.
const [dropped, failed, pipeline] = [{ title: "No result", tone: "dropped" }, { title: "Failed", tone: "failed" }, { title: "Pipeline", tone: "plain" }];

const shownBefore = { topic: new Set(), rule: new Set(), target: new Set() };

/** graph gives {nodes, links}: a list of nodes for each column, and a list of links for each of the two gaps. */
export function graph() {
  const topics = new Map(sources().map((source) => [source.name, source]));
  const matches = sought();
  const focus = columns.filter((column) => param(column) != null).map((column) => [column, param(column)]);
  const paths = allPaths(topics).filter((path) =>
    focus.every(([column, name]) => path[column] === name) && matches(path.topic, typeof path.rule === "string" ? path.rule : null, path.target));

  const nodeOf = {};
  const nodes = columns.map((column) => {
    const all = nodesOf(column, paths, topics);
    const { shown, rest } = fold(column, all);
    nodeOf[column] = new Map(all.map((node) => [node.id, shown.includes(node) ? node : rest]));
    return rest ? [...shown.filter((node) => !node.tone), rest, ...shown.filter((node) => node.tone)] : shown;
  });
  const links = [0, 1].map((gap) => linksOf(paths, (path) => [gap, gap + 1].map((i) => nodeOf[columns[i]].get(path[columns[i]]))));
  return { nodes, links };
}

/** A path may lack a part: a failed record has no target, and an idle topic has nothing but its name. */
function allPaths(topics) {
  const { processor, state } = model;
  if (!processor) {
    return [
      ...[...topics.values()].map(({ name, total, rate }) => ({ topic: name, rule: pipeline, total, rate })),
      ...[...state.written.keys()].map((target) => ({ rule: pipeline, target, ...counter("written", target) })),
    ];
  }
  const live = new Set(model.rules.filter((rule) => rule.enabled).map((rule) => rule.id));
  const idle = { total: 0, rate: counter().rate };
  return [
    ...processor.flows.map((f) => ({ ...f, ...counter("flow", f.topic, f.rule, f.target) })).filter((path) => live.has(path.rule) || path.rate > 0),
    ...[...topics.values()].flatMap((t) => [
      { topic: t.name, ...idle },
      t.dropped.total > 0 && { topic: t.name, rule: dropped, ...t.dropped },
      t.failed.total > 0 && { topic: t.name, rule: failed, ...t.failed },
    ]).filter(Boolean),
    ...[...live].map((rule) => ({ rule, ...idle })),
  ];
}

const sum = (items) => ({
  total: items.reduce((n, item) => n + item.total, 0),
  rate: items[0]?.rate == null ? null : items.reduce((n, item) => n + item.rate, 0),
});

function nodesOf(column, paths, topics) {
  return [...Map.groupBy(paths.filter((path) => path[column] != null), (path) => path[column])].map(([id, own]) => {
    // A topic shows its records, each of which may take several paths.
    if (column === "topic") return { id, title: sourceName(id), ...topics.get(id) };
    if (typeof id === "string") return { id, title: column === "target" ? targetName(id) : id, ...sum(own) };
    return { id, ...id, ...sum(own.filter((path) => path.target == null)) }; // what comes in
  });
}

/** fold keeps the busiest nodes, in the order of their names. One that is shown stays until another is far busier. */
function fold(column, all) {
  const named = all.filter((node) => !node.tone);
  const weight = (node) => (node.rate ?? 0) * (shownBefore[column].has(node.id) ? 1.5 : 1);
  named.sort((a, b) => weight(b) - weight(a) || b.total - a.total);
  const others = named.length > maxNodes ? named.splice(maxNodes - 1) : [];
  shownBefore[column] = new Set(named.map((node) => node.id));
  return {
    shown: [...named.sort((a, b) => byName(a.title, b.title)), ...[pipeline, dropped, failed].flatMap((id) => all.filter((node) => node.id === id))],
    rest: others.length > 0 && {
      title: `${count(others.length)} more`, tone: "rest", ...sum(others), lag: others.reduce((n, node) => n + (node.lag ?? 0), 0),
    },
  };
}

function linksOf(paths, endsOf) {
  const joined = paths.map((path) => ({ path, ends: endsOf(path) })).filter(({ path, ends }) => path.total > 0 && ends.every(Boolean));
  return [...Map.groupBy(joined, ({ ends }) => ends[0])].flatMap(([from, leaving]) =>
    [...Map.groupBy(leaving, ({ ends }) => ends[1])].map(([to, same]) => ({ from, to, ...sum(same.map(({ path }) => path)) })));
}
