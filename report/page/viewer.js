// Shows a recorded file or reply: as numbered lines, as a picture, or not at all. Nothing in it is ever run.
import { command } from "./commands.js";
import { decoded, loadContent } from "./data.js";
import { download, fill, h } from "./dom.js";
import { count, short, size } from "./words.js";

const LINES_AT_ONCE = 1000;
const LINE_CHARACTERS = 100_000;
/** By their first bytes. An SVG can hold scripts, so it is shown as text. */
const PICTURES = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8[79]a/, webp: /^RIFF.{4}WEBP/s };

/** @param {[number, string][]} lines @param {number[]} [marked] The first and the last line to mark. */
export function numberedLines(lines, [first, last] = [0, 0]) {
  const line = ([number, text]) => {
    const rest = text.length - LINE_CHARACTERS;
    const attributes = { "data-line": number, "data-target": number === first && "line" };
    return h(
      number >= first && number <= last ? "span.cited" : "span",
      attributes,
      text.slice(0, LINE_CHARACTERS),
      rest > 0 && h("em", `… (${count(rest, "more character")})`),
      "\n",
    );
  };
  return h("pre.lines", lines.map(line));
}

/** @param {string} text @param {number[]} [marked] */
function textView(text, marked) {
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  const view = h("div");
  const draw = (start) => {
    const shown = lines.slice(start, start + LINES_AT_ONCE);
    const turn = (label, to) => {
      const onclick = () => {
        draw(to);
        view.scrollIntoView();
      };
      return h("button", { onclick }, label);
    };
    const end = start + shown.length;
    const pages = () =>
      lines.length > LINES_AT_ONCE &&
      h(
        "p.pages",
        start > 0 && turn("Earlier lines", Math.max(0, start - LINES_AT_ONCE)),
        h("small", `Lines ${start + 1} to ${end} of ${lines.length}`),
        end < lines.length && turn("Later lines", end),
      );
    fill(
      view,
      pages(),
      numberedLines(
        shown.map((line, place) => [start + place + 1, line]),
        marked,
      ),
      pages(),
    );
  };
  const first = Math.min(marked?.[0] ?? 0, lines.length);
  draw(first < LINES_AT_ONCE * 0.9 ? 0 : first - 100);
  return view;
}

/** @param {Uint8Array} bytes @param {string} name @param {number[]} [marked] */
function bytesView(bytes, name, marked) {
  const start = String.fromCharCode(...bytes.subarray(0, 12));
  const picture = Object.keys(PICTURES).find((type) => PICTURES[type].test(start));
  if (picture) {
    const src = URL.createObjectURL(new Blob([bytes.slice()], { type: `image/${picture}` }));
    return h("img.picture", { src, alt: name, onload: () => URL.revokeObjectURL(src) });
  }
  if (!bytes.length) return h("p.note", "It is empty.");
  const isText = !start.startsWith("%PDF-") && !bytes.subarray(0, 8192).includes(0);
  return isText
    ? textView(decoded(bytes), marked)
    : h("p.note", "It is not text. Save it to open it in another program.");
}

/** @param {string} key */
function leftOut(key) {
  const [first, path] = key.split("/");
  const words =
    "This saved report leaves it out, to stay small. The verifier page opens every file in a bundle, and this command prints it.";
  return h(".left-out", h("p.note", words), path ? command("replay", first) : command("show", short(key)));
}

/** @param {string} key @param {string} name What it is saved as. @param {number[]} [marked] */
export async function contentView(key, name, marked) {
  const bytes = await loadContent(key);
  if (!bytes) return leftOut(key);
  const save = h(
    "button.quiet",
    { onclick: () => download(name, "application/octet-stream", bytes) },
    "Save",
  );
  return h(
    "figure.citation",
    h("figcaption", h("small", size(bytes.length)), save),
    bytesView(bytes, name, marked),
  );
}
