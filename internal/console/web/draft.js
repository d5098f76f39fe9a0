// What is typed into the playground, and its outcome. It stays in this page's memory: a record may be private.

import { redraw } from "./dom.js";
import { call, model, sources } from "./model.js";
import { expressions } from "./rules.js";

export const draft = {
  processor: null,
  opened: null, // what the URL asked for when the rule was taken
  replaces: "", // the id of the live rule that is being edited
  rule: {},
  alone: false,
  record: { topic: "", key: "", headers: "", value: "", tombstone: false },
  madeUp: true, // the visitor has not typed a record yet
  outcome: null, // as in try.go
  error: null,
};

const pause = 120; // between two tries, so that fast typing does not keep a core busy
let [asked, busy] = [null, false];

/** open starts from a live rule, or from a new one if id is not one's. It does so once for each request. */
export function open(id, topic) {
  const opened = JSON.stringify([id, topic, model.rules.length > 0]);
  if (draft.processor === model.processorIndex && (opened === draft.opened || (id == null && draft.replaces))) return;
  const live = id == null ? model.rules[0] : model.rules.find((rule) => rule.id === id);
  Object.assign(draft, { processor: model.processorIndex, opened, replaces: live?.id ?? "", rule: { ...(live ?? { id: "new-rule", priority: 0, stop: false, enabled: true }) } });
  if (topic || draft.madeUp || !draft.record.topic) draft.record.topic = topic || topicFor(draft.rule);
  if (draft.madeUp) draft.record.value = madeUpValue(draft.rule);
}

function topicFor(rule) {
  const glob = rule.source_topic ?? "*";
  const [start, end] = [glob.split("*")[0], glob.split("*").at(-1)];
  const known = sources().map((source) => source.name).sort().find((name) => name.startsWith(start) && name.endsWith(end));
  return (glob.includes("*") && known) || glob.replaceAll("*", "example");
}

/** madeUpValue has each field that a rule and its neighbours read: a number where it is compared with one, else its name. */
function madeUpValue(rule) {
  const rules = [rule, ...model.rules.filter((other) => other.source_topic === rule.source_topic).slice(0, 20)];
  const source = rules.flatMap((r) => [...expressions, "target_topic"].map((name) => r[name] ?? "")).join("\n");
  const value = Object.create(null);
  for (const [, path, operator, number] of source.matchAll(/\bthis\.([\w.]*\w)(?:\)?\s*([<>=]=?)\s*(\d+))?/g)) {
    const names = path.split(".");
    const last = names.pop();
    const parent = names.reduce((at, name) => (at[name] = typeof at[name] === "object" ? at[name] : Object.create(null)), value);
    parent[last] ??= number ? Number(number) + ({ ">": 1, "<": -1 }[operator] ?? 0) : /(^|_)id$/.test(last) ? 1 : last;
  }
  return JSON.stringify(value, null, 2);
}

function request() {
  const { topic, key, headers, value, tombstone } = draft.record;
  return {
    rule: draft.rule, replaces: draft.replaces, alone: draft.alone,
    topic: topic.trim(), key: key || null, value: tombstone ? null : value,
    headers: headers.split("\n").filter((line) => line.trim()).map((line) => {
      const [name, ...rest] = line.split(":");
      return { key: name.trim(), value: rest.length ? rest.join(":").trim() : null };
    }),
  };
}

/** tryDraft asks again if the draft or the live snapshots have changed. One call is under way at most. */
export async function tryDraft() {
  const body = request();
  const question = JSON.stringify([body, model.processorIndex, model.processor.snapshots.map((s) => s.version), !model.error]);
  if (busy || question === asked) return;
  [asked, busy] = [question, true];
  try {
    Object.assign(draft, { outcome: await call(`processors/${model.processorIndex}/tries`, body), error: null });
  } catch (error) {
    Object.assign(draft, { outcome: null, error: error.message });
  }
  redraw();
  await new Promise((resolve) => setTimeout(resolve, pause));
  busy = false;
  redraw();
}
