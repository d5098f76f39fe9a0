import { h } from "./dom.js";
import { flowCard } from "./flow.js";
import { ago, count, duration, rate, short, unknown } from "./format.js";
import { model, recent, recentRate } from "./model.js";
import { card } from "./parts.js";
import { buckets, plot, span, spans } from "./plot.js";
import { change, link } from "./route.js";

export const overviewView = () => [tiles(), flowCard(), plots()];

function tiles() {
  const { state, processor } = model;
  const lag = state.lag.size ? [...state.lag.values()].reduce((a, b) => a + b) : null;
  const rules = processor?.snapshots[0];
  const failed = recent("failed", 3600);
  return h("div.tiles",
    tile("Records in", link("topics"), short(recentRate("in")), "/s", `${rate(recentRate("out"))} out`),
    tile("Lag", link("topics", { "sources-by": "Lag" }), short(lag), "", lagNote(lag)),
    tile("Failed", link("failures"), short(recentRate("failed")), "/s", `${count(failed)} in the last hour`, recent("failed") > 0 && "bad"),
    tile("Rules", link("rules"), rules?.version ? count(rules.rows) : unknown, "",
      rules?.version ? `loaded ${ago(rules.since, state.at)}` : rules ? "not loaded yet" : "no rules processor"));
}

const tile = (title, href, value, unit, note, tone) =>
  h(`a.card.tile.${tone || ""}`, { href }, h("span.title", title), h("span.value", value, value !== unknown && h("small", unit)), h("span.note", note));

function lagNote(lag) {
  if (lag == null) return model.state.waits.length ? "no partition is read yet" : "no kafka_txn input";
  if (lag === 0) return "caught up";
  const speed = recentRate("in");
  return speed ? `${duration(Math.ceil(lag / speed))} of work` : "not moving";
}

function plots() {
  const data = buckets();
  const perSecond = (field) => (b) => b.sum(field) / b.sum("seconds");
  const chooser = h("div.choice", { role: "group", "aria-label": "Time span" },
    spans.map((s) => h("button", { "aria-pressed": String(s === span()), onclick: () => change({ minutes: s.minutes }) }, s.title)));
  return card("History", chooser, h("div.plots",
    plot("Records/s", data, [
      { title: "in", tone: "first", value: perSecond("in") },
      { title: "out", tone: "second", value: perSecond("out") },
      { title: "failed", tone: "failed", value: perSecond("failed") },
    ], short, 2),
    model.state.lag.size > 0 && plot("Lag", data, [{ title: "offsets", tone: "first", value: (b) => b.lag }], short, 100),
    recent("commits", 3600) > 0 && plot("Commit time", data, [
      { title: "mean", tone: "first", value: (b) => (b.sum("commits") ? b.sum("commitSeconds") / b.sum("commits") : null) },
    ], duration, 0.01)));
}
