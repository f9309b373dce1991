// Numbers and names, as the page spells them.
import { visible } from "./dom.js";

const padded = (number) => String(Math.floor(number)).padStart(2, "0");

export function duration(seconds) {
  if (seconds < 10) return `${Math.max(seconds, 0).toFixed(seconds < 1 ? 3 : 2)}s`;
  if (seconds < 60) return `${seconds.toFixed(1)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m${padded(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h${padded((seconds / 60) % 60)}m${padded(seconds % 60)}s`;
}

/** For axes and tiles: `200ms`, `10m` or `1.5h`. */
export function roughDuration(seconds) {
  const units = Object.entries({ h: 3600, m: 60, s: 1 });
  const [unit, length] = units.find(([, length]) => seconds >= length) ?? (seconds ? ["ms", 0.001] : ["", 1]);
  return `${Number((seconds / length).toPrecision(3))}${unit}`;
}

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

/** Without the noise that a mean in floating point has. @param {number | null} value */
export function metricValue(value) {
  if (value == null) return "not a number";
  const rounded = Number(value.toPrecision(14));
  return Math.abs(rounded) >= 1e9 ? rounded.toExponential() : String(rounded);
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const short = (id) => id.slice(0, 12);

export const utc = (time) => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

export function clip(text, length) {
  const letters = [...visible(text.slice(0, 2 * length + 2)).replace(/\s+/g, " ")];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : letters.join("");
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}
