const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const small = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const unknown = "–";

export const count = (n) => (n == null ? unknown : whole.format(n));

/** short gives a number in at most five characters. */
export function short(n) {
  if (n == null) return unknown;
  if (n > 0 && n < 0.1) return "<0.1";
  return (n < 10 ? small : n < 10_000 ? whole : compact).format(n);
}

export const rate = (n) => (n == null ? unknown : `${short(n)}/s`);

export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

export function duration(seconds) {
  if (seconds == null) return unknown;
  if (seconds > 0 && seconds < 1) return `${short(seconds * 1000)} ms`;
  if (seconds < 120) return `${short(seconds)} s`;
  if (seconds < 2 * 3600) return `${count(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${count(seconds / 3600)} h`;
  return `${count(seconds / 86400)} days`;
}

/** ago takes the process's time as now, since the browser's clock may differ. */
export const ago = (at, now) => (now - at < 2000 ? "just now" : `${duration(Math.round((now - at) / 1000))} ago`);

export const clock = (at) => new Date(at).toLocaleTimeString("en-GB");

export const byName = new Intl.Collator("en", { numeric: true }).compare;
