// The page's side of the worker: it verifies what it is given, and then computes the report's chunks.
import { parsed } from "../../page/data.js";
import { embedded } from "../../page/embedded.js";

/** Both come from this file, and never from a bundle. */
const compiled = embedded("module").then((bytes) => WebAssembly.compile(bytes));
const workerAddress = embedded("worker").then((bytes) =>
  URL.createObjectURL(new Blob([bytes], { type: "text/javascript" })),
);

/** @implements {Source} */
export class Engine {
  /** @type {Worker | undefined} */
  #worker;
  /** The worker does one thing at a time. @type {Promise<unknown>} */
  #queue = Promise.resolve();
  /** Chunks that were computed along with others. @type {Map<string, Uint8Array>} */
  #spare = new Map();
  /** Set once the worker is of no more use. @type {Error | undefined} */
  #fault;
  #onprogress;

  /** @param {(readBytes: number) => void} onprogress */
  constructor(onprogress) {
    this.#onprogress = onprogress;
  }

  /** @param {Given[]} given @param {{ key: string, expect: string }} check */
  async check(given, check) {
    const [module, address] = await Promise.all([compiled, workerAddress]);
    if (!this.#fault) this.#worker = new Worker(address);
    const chunks = await this.#post({ module, given, request: { check } });
    return Object.fromEntries([...chunks].map(([name, bytes]) => [name, parsed(bytes)]));
  }

  /** @param {string} name */
  chunk(name) {
    const opened = this.#queue.then(async () => {
      if (!this.#spare.has(name)) {
        const chunks = await this.#post({ request: { open: name } });
        if (chunks.has("error")) throw new Error(parsed(chunks.get("error")));
        for (const [other, bytes] of chunks) this.#spare.set(other, bytes);
      }
      const bytes = this.#spare.get(name) ?? null;
      this.#spare.delete(name);
      return bytes;
    });
    this.#queue = opened.catch(() => {});
    return opened;
  }

  /** @param {string} key */
  content(key) {
    return this.chunk(`content-${key}`);
  }

  stop(why = "other files have been given since") {
    this.#fault ??= new Error(why);
    this.#worker?.terminate();
  }

  /** @param {object} message @returns {Promise<Map<string, Uint8Array>>} */
  #post(message) {
    return new Promise((resolve, reject) => {
      const fail = (why) => {
        this.stop(`the verifier stopped (${why}). The command line has no browser's limits`);
        reject(this.#fault);
      };
      if (this.#fault) return reject(this.#fault);
      this.#worker.onerror = (event) => fail(event.message ?? "its worker did not start");
      this.#worker.onmessage = ({ data: { chunks, crash, readBytes } }) => {
        if (chunks) resolve(chunks);
        else if (crash != null) fail(crash);
        else this.#onprogress(readBytes);
      };
      this.#worker.postMessage(message);
    });
  }
}
