// The address of everything in the page.
import { annexes, runs } from "./data.js";
import { short } from "./words.js";

/** @param {(string | number | null)[]} parts @param {Record<string, any>} query */
export function address(parts, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null)).toString();
  return `#/${parts
    .filter((part) => part != null)
    .map(encodeURIComponent)
    .join("/")}${search && `?${search}`}`;
}

/**
 * Null for a stream that is not in this page. An evaluation leads to its run's judge.
 * @param {string | null} id @param {string} [tab] @param {string} [node] @param {Record<string, any>} [query]
 */
export function streamAddress(id, tab, node, query) {
  const own = short(id ?? "");
  if (annexes.has(own)) return address(["stream", own, tab, node], query);
  const run = runs.get(own);
  return run ? address(["run", run.id, run.id === own ? tab : "judge", node], query) : null;
}

export function currentAddress() {
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  const unescaped = (part) => new URLSearchParams(`part=${part.replaceAll("+", "%2B")}`).get("part");
  return { parts: path.split("/").filter(Boolean).map(unescaped), query: new URLSearchParams(search) };
}
