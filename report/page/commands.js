// Commands that a reader can copy. Each names the evidence, so it works in the folder that holds that.
import { index } from "./data.js";
import { copyable } from "./dom.js";

/** @param {string} word */
const shellWord = (word) => (/^[\w.:/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @param {string[]} sources */
function evidencePaths(sources) {
  if (sources.length) return sources.map((name) => name.replace(/^-/, "./-"));
  // The page inside a bundle does not know the bundle's name, but once unpacked, it knows its own place.
  const [, folder] = location.pathname.match(/^(?:\/(?=[A-Z]:))?(.*)\/data\/report\.html$/) ?? [];
  return [location.protocol === "file:" && folder ? decodeURIComponent(folder) : "BUNDLE"];
}

/** @param {string[]} words */
const commandLine = (words) => ["scoreproof", ...words].map(shellWord).join(" ");

export const verifyCommand = (sources = index.checked.sources, policy = "trust.policy") =>
  commandLine(["verify", ...evidencePaths(sources), "--trust", policy]);

/** @param {string[]} words */
export const command = (...words) =>
  copyable(commandLine([...words, "--ledger", evidencePaths(index.checked.sources)[0]]));
