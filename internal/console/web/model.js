// What the page knows of the process. It is asked every other second, and not at all while the page is hidden.

import { redraw } from "./dom.js";
import { param } from "./route.js";

const refreshEvery = 2000;
const rateWindow = 10_000;
const historyLength = 3_600_000;

export const model = {
  state: null, // as in state.go
  processorIndex: 0, // in state.processors
  processor: null,
  rules: [], // of that processor
  points: [], // as in history.go
  error: null, // why the process did not answer
};

let readings = []; // the counters at each refresh within rateWindow, oldest first
let rulesKey;

export async function call(path, body) {
  const request = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  // A URL that was opened with a password in it cannot be the base of a fetch.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const response = await fetch(url, { ...request, signal: AbortSignal.timeout(30_000) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export async function follow() {
  for (;;) {
    if (!document.hidden || !model.state) await refresh();
    await new Promise((resolve) => setTimeout(resolve, readings.length < 2 ? refreshEvery / 2 : refreshEvery));
  }
}

async function refresh() {
  try {
    const [state, points] = await Promise.all([call("state"), call(`history?after=${model.points.at(-1)?.at ?? 0}`)]);
    // A topic may be named "constructor", which a plain object would seem to have.
    for (const name of ["polls", "read", "written", "lag", "offsetsLost", "deadLetters"]) state[name] = new Map(Object.entries(state[name]));
    if (state.started !== model.state?.started) readings = [];
    Object.assign(model, { state, error: null, points: [...model.points, ...points].filter((p) => p.at > state.at - historyLength) });
    await chooseProcessor();
  } catch (error) {
    model.error = error.message;
  }
  redraw();
}

async function chooseProcessor() {
  const { state } = model;
  const index = state.processors[Number(param("processor"))] ? Number(param("processor")) : 0;
  const processor = state.processors[index] ?? null;
  const key = `${index} ${processor?.snapshots[0].version}`;
  if (key !== rulesKey) {
    model.rules = processor ? await call(`processors/${index}/rules`) : [];
    rulesKey = key;
  }
  Object.assign(model, { processor, processorIndex: index });
  const usable = (r) => r.index === index && r.at < state.at && r.at >= state.at - rateWindow - refreshEvery / 2;
  readings = [...readings.filter(usable), { index, at: state.at, counters: countersOf(state, processor) }];
}

const keyOf = (...parts) => parts.join("\0");

function countersOf(state, processor) {
  const counters = new Map();
  const add = (n, ...parts) => counters.set(keyOf(...parts), (counters.get(keyOf(...parts)) ?? 0) + n);
  for (const [topic, n] of state.read) add(n, "read", topic);
  for (const [topic, n] of state.written) add(n, "written", topic);
  for (const [cause, n] of state.deadLetters) add(n, "deadLetters", cause);
  for (const t of processor?.topics ?? []) {
    for (const name of ["records", "dropped", "failed"]) add(t[name], name, t.topic);
  }
  for (const f of processor?.flows ?? []) {
    add(f.results, "flow", f.topic, f.rule, f.target);
    add(f.results, "rule", f.rule);
    add(f.results, "target", f.target);
  }
  return counters;
}

/** counter("records", topic) gives a total since the start, and its rate, which is null until the second refresh. */
export function counter(...parts) {
  const [first, last] = [readings[0], readings.at(-1)];
  const key = keyOf(...parts);
  const total = last?.counters.get(key) ?? 0;
  return { total, rate: first === last ? null : Math.max(0, total - (first.counters.get(key) ?? 0)) / ((last.at - first.at) / 1000) };
}

/** recent adds up one field of the points of the last seconds. */
export const recent = (field, seconds = rateWindow / 1000) =>
  model.points.filter((p) => p.at > model.state.at - seconds * 1000).reduce((sum, p) => sum + p[field], 0);

export const recentRate = (field) => (recent("seconds") ? recent(field) / recent("seconds") : null);

/** sources lists every topic that is read, with what became of its records. */
export function sources() {
  const { state, processor } = model;
  const names = new Set([...state.lag.keys(), ...(processor ? processor.topics.map((t) => t.topic) : state.read.keys())]);
  return [...names].map((name) => ({
    name,
    ...counter(processor ? "records" : "read", name),
    dropped: counter("dropped", name),
    failed: counter("failed", name),
    lag: state.lag.get(name),
  }));
}
