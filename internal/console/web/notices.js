// What needs a person's attention. The overview shows every notice, and each other view those that it explains.

import { h } from "./dom.js";
import { ago, byName, clock, count, duration, plural } from "./format.js";
import { model, recent } from "./model.js";
import { refusal, sourceName } from "./parts.js";
import { link } from "./route.js";

const listed = 6;
const staleAfter = 900; // seconds, as in the alert rules

const notice = (tone, view, title, ...body) => ({
  tone, view, everywhere: !view,
  build: () => h(`section.notice.${tone}`, h("h2", title), body),
});

export function notices() {
  const { state, error } = model;
  if (error) {
    return [notice("bad", null, "Sluice does not answer",
      h("p", state && `This is how things stood at ${clock(state.at)}. `, `The page keeps trying. (${error.trim()})`))];
  }
  return state ? [waits(state), state.processors.map(snapshots), waiting(state), stalled(state), failing(state), lost(state), retries(), polls(state)].flat(3).filter(Boolean) : [];
}

export function status(all) {
  if (model.error) return { tone: "bad", text: "No answer" };
  if (!model.state) return { tone: "idle", text: "Connecting" };
  if (model.state.waits.length) return { tone: "warn", text: "Waiting" };
  if (all.length) return { tone: all.some((n) => n.tone === "bad") ? "bad" : "warn", text: "Needs attention" };
  return recent("in") + recent("out") ? { tone: "good", text: "Flowing" } : { tone: "idle", text: "Idle" };
}

function waits(state) {
  const held = state.processors.reduce((sum, processor) => sum + processor.held, 0);
  const shut = state.processors.some((processor) => processor.awaited);
  return state.waits.length > 0 && notice("warn", null, shut ? "The gate is shut" : "Sluice is not ready",
    h("ul", state.waits.map((reason) => h("li", reason))),
    shut && h("p.hint", "Nothing is lost or passed on untransformed.", held > 0 && ` Held, in order: ${plural(held, "batch", "batches")}.`));
}

function snapshots(processor) {
  return processor.snapshots.map((s) => {
    const name = processor.label ? `${s.name} of ${processor.label}` : s.name;
    return [
      s.changes.length > 0 && heldChanges(s, name),
      s.refusal && notice(hasShrunk(s) ? "warn" : "bad", "rules", `The latest snapshot of ${name} ${hasShrunk(s) ? "is held" : "was refused"}`,
        h("p.hint", `It came ${ago(s.refusedAt, model.state.at)}. `, s.version ? ["Version ", h("code", s.version), " stays in force."] : "None is in force."),
        refusal(s.refusal)),
      s.cached && notice("warn", "rules", `The snapshot of ${name} comes from the job's history or the cache`,
        h("p", "Its source has sent no good one since the start, so it may be out of date.")),
      !s.refusal && !s.cached && s.age > staleAfter && notice("warn", "rules", `No snapshot of ${name} has come for ${duration(s.age)}`,
        h("p", "Records flow under the last one. Unless its source is polled that rarely, the log says why it fails.")),
    ];
  });
}

const hasShrunk = (s) => s.held > 0 && !s.changes.length;

const ruleIDs = ({ ids, more }) => [ids.map((id, i) => [i > 0 && ", ", h("code", id)]), more > 0 && ` and ${count(more)} more`];

function heldChanges(s, name) {
  const withdraws = (change) => change.withdrawn.ids.length > 0;
  return notice(s.changes.some(withdraws) ? "bad" : "warn", "rules", `${plural(s.held, "change")} of ${name} ${s.held === 1 ? "is" : "are"} held`,
    h("p.hint", "A change waits whole until each broken row in it is mended, disabled or deleted. Other changes take effect meanwhile."),
    s.changes.map((change) => [
      h("p", "The change to ", change.rules.ids.length ? ruleIDs(change.rules) : "a row with no id", " is not in force.",
        withdraws(change) && [" It disables or deletes ", ruleIDs(change.withdrawn), ", whose records fail meanwhile."]),
      refusal(change.refusal),
    ]),
    s.held > s.changes.length && h("p.hint", h("code", "sluice rules check"), " lists the other changes."));
}

function waiting(state) {
  const failures = state.processors.flatMap((processor) => processor.failures);
  const n = state.waiting.length;
  const sorted = state.waiting.toSorted((a, b) => byName(a.topic, b.topic) || a.partition - b.partition);
  return n > 0 && notice("bad", "failures", `${plural(n, "partition waits", "partitions wait")} at a record`,
    h("ul",
      sorted.slice(0, listed).map(({ topic, partition }) => {
        const failure = failures.find((f) => f.topic === topic && String(f.partition) === partition && f.last > state.at - 10_000);
        return h("li", h("code", `${sourceName(topic)}:${partition}`, failure && `:${failure.offset}`), failure && ` ${failure.fault.cause}`);
      }),
      n > listed && h("li", `and ${count(n - listed)} more`)),
    h("p.hint", "The record can be neither written nor dead-lettered, and is tried again until it passes. Mend its ",
      h("a", { href: link("failures") }, "cause"), ", which the log names too. Other partitions flow."));
}

function stalled(state) {
  const points = model.points.filter((p) => p.at > state.at - 30_000);
  const explained = state.waits.length > 0 || state.waiting.length > 0;
  return !explained && recent("seconds", 30) > 25 && points.every((p) => p.lag > 0 && p.in === 0) &&
    notice("bad", "topics", "There are records to read, and none has been committed for 30 s",
      h("p", "The log names what is being retried, and ", h("code", "sluice doctor CONFIG"), " checks the brokers and permissions."));
}

function failing(state) {
  const [failed, all] = [recent("failed", 60), recent("in", 60)];
  return !state.waiting.length && all > 0 && failed >= 10 && failed > 0.05 * all &&
    notice("warn", "overview", `${count(100 * Math.min(failed / all, 1))}% of the last minute's records failed`,
      h("p", h("a", { href: link("failures") }, "See the causes"), "."));
}

function lost(state) {
  const topics = [...state.offsetsLost].filter(([, n]) => n > 0);
  return topics.length > 0 && notice("bad", "topics", "Retention deleted records before they were read",
    h("ul", topics.slice(0, listed).map(([topic, n]) => h("li", h("code", topic), ` ${plural(n, "offset")}`))));
}

function retries() {
  const [restarts, failures] = [recent("restarts", 60), recent("pollFailures", 60)];
  return [
    restarts > 0 && notice("warn", "failures", `Reading went back to the last commit ${plural(restarts, "time")} in the last minute`,
      h("p", "Uncommitted records are read again. The log names the cause.")),
    failures > 0 && notice("warn", "topics", `${plural(failures, "poll")} failed in the last minute`, h("p", "The log names the cause.")),
  ];
}

function polls(state) {
  return [...state.polls].map(([name, poll]) => poll.writerWait >= 10 &&
    notice("warn", "topics", `The poll of ${name} has waited ${duration(poll.writerWait)} for open transactions`, h("p", "The log names the writers.")));
}
