import { h, patch } from "./dom.js";
import { failuresView } from "./failures.js";
import { duration } from "./format.js";
import { follow, model } from "./model.js";
import { notices, status } from "./notices.js";
import { overviewView } from "./overview.js";
import { playgroundView } from "./playground.js";
import { change, link, param, route } from "./route.js";
import { rulesView } from "./rules.js";
import { topicsView } from "./topics.js";

const views = [
  { name: "overview", title: "Overview", build: overviewView },
  { name: "topics", title: "Topics", build: topicsView },
  { name: "rules", title: "Rules", build: rulesView },
  { name: "failures", title: "Failures", build: failuresView },
  { name: "playground", title: "Playground", build: playgroundView },
];

let shownView;

function draw() {
  const view = views.find((v) => v.name === route().view) ?? views[0];
  const all = notices();
  document.title = `${view.title} · Sluice`;
  patch(document.querySelector("header"), header(view, status(all)));
  patch(
    document.querySelector("main"),
    h("h1.unseen", view.title),
    h("div.notices", all.filter((n) => n.everywhere || [n.view, "overview"].includes(view.name)).map((n) => n.build(view.name))),
    model.state && h(`div.view.${model.error ? "stale" : ""}`, { id: view.name }, view.build()),
  );
  if (shownView !== view) scrollTo(0, 0);
  shownView = view;
}

function header(current, { tone, text }) {
  const { state } = model;
  return h("div.bar",
    h("a.brand", { href: link("overview") }, h("img", { src: "icon.svg", alt: "" }), "Sluice"),
    h("nav", { "aria-label": "Views" },
      views.map((v) => h("a", { href: link(v.name), "aria-current": v === current && "page" }, v.title))),
    h("div.about",
      state?.processors.length > 1 && processorChooser(state.processors),
      state && h("span.host", { title: `Sluice ${state.version}` }, `${state.host} · up ${duration(Math.round((state.at - state.started) / 1000))}`),
      h(`span.status.${tone}`, { role: "status" }, text)),
  );
}

function processorChooser(processors) {
  return h("select", { "aria-label": "Rules processor", value: param("processor") ?? "0", onchange: (e) => change({ processor: e.target.value }) },
    processors.map((processor, i) => h("option", { value: String(i) }, processor.label || `processor ${i + 1}`)));
}

addEventListener("redraw", draw);
addEventListener("hashchange", draw);
addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea")) {
    event.preventDefault();
    search.focus();
  }
});
draw();
follow();
