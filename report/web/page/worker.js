// Runs the WebAssembly module off the page's thread, and reads files for it in pieces.

const BLOCK_BYTES = 256 << 10;
const BLOCKS_AHEAD = 16;
const BLOCKS_KEPT = 512;
const PROGRESS_MILLISECONDS = 100;

/** @type {File[]} */
let files = [];
/** @type {any} */
let wasm;
/** @type {Uint8Array} */
let waiting;
/** @type {Map<string, Uint8Array<ArrayBuffer>>} */
let chunks;
/** The least recently used is first. @type {Map<string, Uint8Array>} */
const blocks = new Map();
const reading = { bytes: 0, told: 0, next: "" };

const memoryAt = (pointer, length) => new Uint8Array(wasm.memory.buffer, pointer >>> 0, length >>> 0);

/** Reads ahead where a file is being read in order. @param {number} file @param {number} number */
function fetchBlocks(file, number) {
  const count = reading.next === `${file} ${number}` ? BLOCKS_AHEAD : 1;
  const piece = files[file].slice(number * BLOCK_BYTES, (number + count) * BLOCK_BYTES);
  const bytes = new Uint8Array(new FileReaderSync().readAsArrayBuffer(piece));
  for (let place = 0; place < count; place++) {
    blocks.set(`${file} ${number + place}`, bytes.slice(place * BLOCK_BYTES, (place + 1) * BLOCK_BYTES));
  }
  for (const key of blocks.keys()) {
    if (blocks.size <= BLOCKS_KEPT) break;
    blocks.delete(key);
  }
  reading.next = `${file} ${number + count}`;
  reading.bytes += bytes.length;
  if (performance.now() > reading.told + PROGRESS_MILLISECONDS) {
    reading.told = performance.now();
    postMessage({ readBytes: reading.bytes });
  }
}

/** @param {number} file @param {number} offset @param {number} pointer @param {number} length */
function readFile(file, offset, pointer, length) {
  if (offset >= files[file].size) return 0;
  const [number, start] = [Math.floor(offset / BLOCK_BYTES), offset % BLOCK_BYTES];
  const key = `${file} ${number}`;
  try {
    if (!blocks.has(key)) fetchBlocks(file, number);
  } catch {
    // The file has changed or gone since it was chosen, which says nothing about the evidence.
    throw new Error(`${files[file].name} can no longer be read. Choose it again`);
  }
  const block = blocks.get(key);
  blocks.delete(key);
  blocks.set(key, block);
  const piece = block.subarray(start, start + (length >>> 0));
  memoryAt(pointer, piece.length).set(piece);
  return piece.length;
}

/** What `src/host.rs` imports. */
const worker = {
  receive: (pointer) => memoryAt(pointer, waiting.length).set(waiting),
  read_file: readFile,
  send: (name, nameLength, bytes, length) =>
    chunks.set(new TextDecoder().decode(memoryAt(name, nameLength)), memoryAt(bytes, length).slice()),
};

/** A dependency also declares ways to reach the browser, such as for random numbers. It is given none. @param {WebAssembly.Module} module */
function importsOf(module) {
  const imports = { worker };
  for (const { module: from, name } of WebAssembly.Module.imports(module)) {
    imports[from] ??= {};
    imports[from][name] ??= () => {
      throw new Error(`${name} is not offered`);
    };
  }
  return imports;
}

/** @param {(length: number) => void} exported @param {unknown} message */
function call(exported, message) {
  waiting = new TextEncoder().encode(JSON.stringify(message));
  exported(waiting.length);
}

addEventListener("message", ({ data: { module, given, request } }) => {
  chunks = new Map();
  try {
    if (module) {
      files = given.map(({ file }) => file);
      wasm = new WebAssembly.Instance(module, importsOf(module)).exports;
      call(
        wasm.begin,
        given.map(({ path, batch, file }) => [path, batch, file.size]),
      );
    }
    call(wasm.answer, request);
    postMessage({ chunks }, { transfer: [...chunks.values()].map(({ buffer }) => buffer) });
  } catch (error) {
    postMessage({
      crash: chunks.has("error") ? JSON.parse(new TextDecoder().decode(chunks.get("error"))) : error.message,
    });
  }
});
