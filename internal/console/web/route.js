// Where the visitor is, what they searched for and how they sorted is all in the URL: #rules?q=orders.

import { redraw } from "./dom.js";

export function route() {
  const [view, query] = location.hash.slice(1).split("?");
  return { view: view || "overview", params: new URLSearchParams(query) };
}

export const param = (name) => route().params.get(name);

/** link leads to a view of the same rules processor. */
export const link = (view, params = {}) => href(view, { processor: param("processor"), ...params });

/** here leads to this view with some parameters changed. Null removes one. */
export const here = (changes) => href(route().view, { ...Object.fromEntries(route().params), ...changes });

/** change goes there without a step in the browser's history. */
export function change(changes) {
  history.replaceState(null, "", here(changes));
  redraw();
}

function href(view, params) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value != null)).toString();
  return `#${view}${query && "?"}${query}`;
}
