// The page's data, wherever it comes from.
import { cached } from "./lists.js";

/** @type {Index | null} */
export let index = null;
/** Runs by their own short ids, and by those of their evaluations and reviews. @type {Map<string, Run>} */
export let runs = new Map();
/** @type {Map<string, Annex>} */
export let annexes = new Map();
/** One chunk, parsed once. Null where there is none. @type {(name: string) => Promise<any>} */
export let load;
/** @type {Source["content"]} */
export let loadContent;

/** @param {Uint8Array} bytes */
export const decoded = (bytes) => new TextDecoder().decode(bytes);

/** @param {Uint8Array | null} bytes */
export const parsed = (bytes) => (bytes ? JSON.parse(decoded(bytes)) : null);

/** @param {Source} source @param {Index | null} its With null, there is nothing to show. */
export function connect(source, its) {
  index = its;
  runs = new Map(its?.runs.flatMap((run) => [run.id, ...run.citing].map((id) => [id, run])));
  annexes = new Map(its?.annexes.map((annex) => [annex.id, annex]));
  load = cached((name) => source.chunk(name).then(parsed));
  loadContent = (key) => source.content(key);
}
