// Colours JSON and expressions by their tokens. Nothing is parsed, so a number keeps each of its digits.

import { h } from "./dom.js";

const tokens = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|[\w.]+|\s+|[^]/g;
const longest = 20_000; // beyond this, colour is not worth an element for each token
const deepest = 16;

function paint(token) {
  if (/^["'`]./s.test(token)) return h("span.text", token);
  return /^(\d[\d._e]*|true|false|null|nil)$/.test(token) ? h("span.literal", token) : token;
}

export const highlight = (source) => (source.length > longest ? source : source.match(tokens)?.map(paint));

/** pretty indents a value if it is JSON, and leaves any other as it is. */
export function pretty(value) {
  if (value.length > longest || !isJSON(value)) return value;
  const parts = value.match(tokens).filter((token) => token.trim());
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, deepest))}`;
  const [opens, closes] = [(token) => token === "{" || token === "[", (token) => token === "}" || token === "]"];
  return parts.map((token, i) => {
    if (opens(token) && !closes(parts[i + 1])) return depth++, token + newLine();
    if (closes(token) && !opens(parts[i - 1])) return depth--, newLine() + token;
    if (token === ",") return token + newLine();
    if (token === ":") return ": ";
    return parts[i + 1] === ":" ? token : paint(token);
  });
}

function isJSON(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
