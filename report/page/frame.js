// What surrounds every view: the top bar, what was checked, the keys and the footer.
import { chip, copyable, facts, h } from "./dom.js";
import { address, index } from "./data.js";
import { searchDialog } from "./search.js";
import { capital, count, utc } from "./words.js";

const STATUSES = {
  verified: ["good", "Verified"],
  untrusted: ["warn", "Untrusted"],
  incomplete: ["warn", "Incomplete"],
  failed: ["bad", "Failed", "The evidence was damaged, or contradicted itself."],
  unchecked: ["warn", "Check it yourself", "The bundle's maker wrote this page, before any verification."],
};

const KEYS = [
  ["/", "Search"],
  ["h", "The front page"],
  ["1 to 4", "A run's timeline, score, metrics or record"],
  ["j, k", "The next or previous item or event"],
  ["p", "Play or pause the timeline"],
  ["←, →", "Move the scrubber, when it has the focus"],
  ["t", "Light or dark"],
  ["?", "These keys"],
];

const setDark = (dark) => (document.documentElement.dataset.theme = dark ? "dark" : "light");

function followSystemTheme() {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.addEventListener("change", ({ matches }) => setDark(matches));
  setDark(preference.matches);
}

function checks() {
  const { status, meaning, levels, problems, notEstablished, key, command } = index.checked;
  const broken = problems.some((problem) => problem.status === "failed");
  const [tone, title, unverified] = STATUSES[status ?? (broken ? "failed" : "unchecked")];
  const level = ({ level, status, detail }) => {
    const outcome = status === "verified" ? chip("held", "good") : status ? chip(status, STATUSES[status][0]) : chip("not checked");
    return [capital(level), [outcome, " ", detail]];
  };
  const listed = problems.slice(0, 50).map((problem) => h("li", `${problem.status}: ${problem.message}`));
  const kept = [index.withheld && `${count(index.withheld, "blob")} withheld`, index.leftOut && `${count(index.leftOut, "stream")} left out`];
  const body = facts([
    ["Check again", copyable(command)],
    ...levels.map(level),
    ["Problems", listed.length > 0 && h("ul", listed)],
    ["As of", `checkpoint ${index.checkpoint} of ${index.origin}, ${utc(index.time)} by the signer's clock`],
    ["Signer's key", [h("code", key), h("p.note", "Get the trust policy from the signer, never from this page.")]],
    ["Not shown", kept.filter(Boolean).join(", ")],
    ["No check shows", notEstablished.join("; ")],
  ]);
  const summary = h("summary", chip(title, tone), h("span", meaning ? `When this page was made: ${meaning}.` : unverified, " It is a view, not proof."), h("u", "What was checked"));
  return h(`details.checks.${tone}`, { open: tone === "bad" }, summary, body);
}

/** Puts the frame around `main`, and returns the keys that work everywhere. */
export function mountFrame(main) {
  followSystemTheme();
  const search = searchDialog();
  const help = h("dialog.help", { "aria-label": "Keys" }, h("h2", "Keys"), facts(KEYS.map(([key, does]) => [h("kbd", key), does])));
  for (const dialog of [search, help]) dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  const keys = {
    "/": () => (search.showModal(), search.firstChild.select()),
    "?": () => help.showModal(),
    h: () => (location.hash = address([])),
    t: () => setDark(document.documentElement.dataset.theme !== "dark"),
  };
  const top = h(
    "header.top",
    h("a.brand", { href: address([]) }, h("i", { "aria-hidden": "true" }, "✓"), "scoreproof"),
    h("span.origin", index.origin),
    h("button.find", { onclick: keys["/"] }, "Search", h("kbd", "/")),
    h("button.quiet", { onclick: keys.t, "aria-label": "Switch between light and dark", title: "Light or dark" }, "◐"),
    h("button.quiet.keys", { onclick: keys["?"], "aria-label": "Keys", title: "Keys" }, "?"),
  );
  const made = `Made by scoreproof ${index.version}, as of checkpoint ${index.checkpoint}. Check it with `;
  const footer = h("footer", made, h("code", index.checked.command));
  document.body.append(top, h(".page", checks(), main, footer), search, help);
  return keys;
}
