// Starts a saved report, all of whose data is in the file.
import { verifyCommand } from "./commands.js";
import { connect, index, parsed } from "./data.js";
import { fill, h } from "./dom.js";
import { embedded } from "./embedded.js";
import { frame } from "./frame.js";
import { cached } from "./lists.js";
import { show } from "./router.js";
import { savedBanner } from "./verdict.js";

const pack = cached((number) => embedded(`pack-${number}`));
const places = cached(() => embedded("packed").then(parsed));

/** @param {string} key */
async function packedContent(key) {
  const [number, offset, size] = (await places())[key] ?? [];
  return number == null ? null : (await pack(number)).subarray(offset, offset + size);
}

connect({ chunk: embedded, content: packedContent }, parsed(await embedded("index")));
fill(frame.banner, savedBanner());
fill(
  frame.footer,
  `Made by scoreproof ${index.version}, as of checkpoint ${index.checkpoint}. Check it with `,
  h("code", verifyCommand()),
);
await show();
