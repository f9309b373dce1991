// Starts the verifier page: it takes files, shows their verdict, and then the report.
import { address } from "../../page/address.js";
import { verifyCommand } from "../../page/commands.js";
import { connect, parsed } from "../../page/data.js";
import { chip, copyable, fill, h } from "../../page/dom.js";
import { embedded } from "../../page/embedded.js";
import { frame } from "../../page/frame.js";
import { grouped } from "../../page/lists.js";
import { show } from "../../page/router.js";
import { toneOf, verdictPanel } from "../../page/verdict.js";
import { capital, count, size } from "../../page/words.js";
import { auditSections, refusal } from "./audit.js";
import { acceptDrops } from "./dropping.js";
import { Engine } from "./engine.js";

const ROLES = {
  bundle: "Bundle",
  audited: "To audit",
  policy: "Trust policy",
  authority: "Time-stamping authority",
};
const TYPING_MILLISECONDS = 400;

/** @type {{ given: Given[], batch: number, engine: Engine | null, typing: number }} */
const session = { given: [], batch: 0, engine: null, typing: 0 };
const [givenList, outcome] = [h("p.chips"), h(".outcome", { "aria-live": "polite" })];

/** @param {string} label @param {string} placeholder */
function textBox(label, placeholder) {
  const oninput = () => {
    clearTimeout(session.typing);
    session.typing = setTimeout(checkGiven, TYPING_MILLISECONDS);
  };
  const input = h("input.filter", {
    type: "text",
    placeholder,
    spellcheck: "false",
    autocomplete: "off",
    oninput,
  });
  return { input, element: h("label.field", label, input) };
}

const keyBox = textBox("Or paste the signer's key", "example.org/lab+1a2b3c4d+AQ…");
const expectBox = textBox("Hold a published figure against the score", "56.0");

/** @param {Promise<{ path: string, file: File }[]> | { path: string, file: File }[]} chosen */
async function addFiles(chosen) {
  const batch = ++session.batch;
  try {
    session.given = [...session.given, ...(await chosen).map((it) => ({ ...it, batch }))];
  } catch (error) {
    return fill(outcome, refusal(`what was dropped cannot be read: ${error.message}`));
  }
  return checkGiven();
}

function listGiven() {
  const entry = (files) => {
    const [{ role, path }] = files;
    const name = path.split("/")[0];
    const onclick = () => {
      session.given = session.given.filter((it) => !files.includes(it));
      checkGiven();
    };
    const label = `${ROLES[role] ?? "File"}: ${name}${name === path ? "" : `, ${count(files.length, "file")}`}`;
    return chip([label, h("button.quiet", { onclick, "aria-label": `Remove ${name}` }, "✕")]);
  };
  fill(givenList, grouped(session.given, ({ path, batch }) => `${batch} ${path.split("/")[0]}`).map(entry));
}

/** @param {{ checked: Checked, codes: string[] }} verdict @param {Index | null} shown */
function liveVerdict({ checked, codes }, shown) {
  const advice =
    "Anyone can sign a bundle. Confirm the key with its owner by some other way, and then give it above.";
  const panel = verdictPanel(checked, {
    tone: toneOf(checked.status, shown),
    words: [
      `${capital(checked.meaning)}. Checked in this browser, just now. `,
      codes.includes("unknown-signer") && advice,
    ],
    more: [
      [
        "On the command line",
        copyable(verifyCommand(checked.sources, session.given.find(({ role }) => role === "policy")?.path)),
      ],
    ],
  });
  Object.assign(panel.dataset, { status: checked.status, codes: codes.join(" ") });
  panel.open ||= isAtFront();
  return panel;
}

const isAtFront = () => [address([]), ""].includes(location.hash.split("?")[0]);

/** @param {unknown} words @param {number} [share] Without it, the bar only shows that work goes on. */
const progressLine = (words, share) => h("p.progress", h("progress", { value: share }), h("span", words));

async function checkGiven() {
  const total = session.given.reduce((sum, { file }) => sum + file.size, 0);
  const progress = h("div", progressLine("Starting…"));
  const engine = new Engine((read) =>
    fill(
      progress,
      read < total * 0.99
        ? progressLine(`Checking: ${size(read)} of ${size(total)} read`, read / total)
        : progressLine("Checking signatures, and computing the scores again…"),
    ),
  );
  session.engine?.stop();
  session.engine = engine;
  listGiven();
  fill(outcome, session.given.length > 0 && progress);
  connect(engine, null);
  await show();
  try {
    if (session.given.length) await showOutcome(engine);
  } catch (error) {
    if (engine !== session.engine) return;
    const verdict = outcome.querySelector("[data-status]");
    fill(outcome, verdict, refusal(error.message, !verdict));
  }
}

/** @param {Engine} engine */
async function showOutcome(engine) {
  const sent = session.given;
  const { given, verdict, audit, error } = await engine.check(sent, {
    key: keyBox.input.value,
    expect: expectBox.input.value,
  });
  if (engine !== session.engine) return;
  session.given = sent.map((it, place) => ({ ...it, role: given[place] })).filter(({ role }) => role);
  listGiven();
  if (error) throw new Error(error);
  const audited = audit && auditSections(audit, expectBox.element);
  if (!verdict) {
    fill(outcome, audited ?? h("p.note", "Now give a bundle to check."));
    if (expectBox.input.value) expectBox.input.focus();
    return;
  }
  const [panel, computing] = [liveVerdict(verdict, null), progressLine("Computing the report…")];
  fill(outcome, panel, audited, computing);
  const its = parsed(await engine.chunk("index"));
  if (engine !== session.engine) return;
  if (toneOf(verdict.checked.status, its) !== toneOf(verdict.checked.status, null))
    panel.replaceWith(liveVerdict(verdict, its));
  computing.remove();
  connect(engine, its);
  await show();
}

function intake() {
  const onchange = ({ target }) => {
    addFiles([...target.files].map((file) => ({ path: file.name, file })));
    target.value = "";
  };
  const chooser = h(
    "label.chooser",
    h("input", { type: "file", multiple: true, onchange }),
    h("b", "Choose files"),
    " or drop them anywhere",
  );
  return h(
    "section.intake",
    h(
      ".welcome",
      h("h1", "Check a benchmark score"),
      h(
        "p",
        "Give an evidence bundle and its publisher's trust policy. This page checks every signature and hash, and computes each score again. It audits tables and other tools' result files too, and folders of them.",
      ),
      h("p.lead", "Your files stay on this computer: the page makes no request, and works offline."),
    ),
    h(".inputs", chooser, keyBox.element),
    givenList,
  );
}

acceptDrops(addFiles);
addEventListener("hashchange", () => {
  const verdict = outcome.querySelector("details.checks");
  if (verdict && !isAtFront()) verdict.open = false;
});
fill(frame.banner, intake(), outcome);
fill(
  frame.footer,
  `This is the verifier of scoreproof ${parsed(await embedded("version"))}. Get it from a source that you trust, never from the bundle that it checks.`,
);
connect(null, null);
await show();
