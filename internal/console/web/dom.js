// A view is a function that builds elements, and patch brings the page in line with them.
// Text only ever becomes a text node or an attribute's value, so nothing that a user wrote can turn into HTML.

const handlers = ["onclick", "oninput", "onchange", "onkeydown", "onpointermove", "onpointerleave", "onblur"];
const properties = ["value", "checked"];

/** h("a.tab.active", {href}, "Rules") builds an element. The attributes are optional; null and false are left out. */
export const h = (selector, ...rest) => build((tag) => document.createElement(tag), selector, rest);

export const svg = (selector, ...rest) => build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);

function build(create, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.append(...present(children));
  for (const [name, value] of Object.entries(attributes)) {
    if (handlers.includes(name) || properties.includes(name)) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

/** patch changes only what differs, so that focus, a selection and the scroll position outlast each refresh. */
export function patch(parent, ...children) {
  const wanted = present(children);
  wanted.forEach((next, i) => {
    // Skipping to an element with the same id keeps an input alive when a notice above it comes or goes.
    const twin = next.id && [...parent.children].find((child) => child.id === next.id);
    while (twin && [...parent.childNodes].indexOf(twin) > i) parent.childNodes[i].remove();
    const current = parent.childNodes[i] ?? null;
    if (current?.nodeName === next.nodeName && current.id === next.id) update(current, next);
    else parent.insertBefore(next, current);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(current, next) {
  if (next.nodeType === Node.TEXT_NODE) {
    if (current.data !== next.data) current.data = next.data;
    return;
  }
  for (const name of current.getAttributeNames()) {
    if (!next.hasAttribute(name) && name !== "open") current.removeAttribute(name); // <details> is the visitor's to open
  }
  for (const { name, value } of next.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  for (const name of handlers) current[name] = next[name];
  const values = properties.map((name) => [name, next[name]]); // a <select> loses its value with its options
  patch(current, [...next.childNodes]);
  for (const [name, value] of values) {
    if (current[name] !== value) current[name] = value;
  }
}

/** redraw asks for the page to be built again. */
export const redraw = () => dispatchEvent(new Event("redraw"));
