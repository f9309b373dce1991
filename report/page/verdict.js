// What was checked and what was not, in the words that the command line prints.
import { verifyCommand } from "./commands.js";
import { index } from "./data.js";
import { chip, copyable, facts, h } from "./dom.js";
import { capital, count } from "./words.js";

/** @type {Record<Status, string>} */
const TONES = { verified: "good", untrusted: "warn", incomplete: "warn", failed: "bad" };

/**
 * @param {Checked} checked @param {{ tone?: string, words: unknown, more: unknown[][] }} page What this page adds.
 */
export function verdictPanel({ status, levels, sections }, { tone = TONES[status], words, more }) {
  const level = ({ title, status, outcome, detail }) => [
    title,
    [chip(outcome === "none" ? "not checked" : outcome, TONES[status]), " ", detail],
  ];
  const section = ({ heading, lines }) => [
    heading,
    h(
      "ul",
      lines.map((line) => h("li", line)),
    ),
  ];
  const summary = h(
    "summary",
    chip(status ? capital(status) : "Check it yourself", tone),
    h("span", words),
    h("u", "What was checked, and what was not"),
  );
  return h(
    `details.checks.${tone}`,
    { open: tone === "bad" },
    summary,
    facts([...levels.map(level), ...sections.map(section), ...more]),
  );
}

/** A record can be whole while the figures in it are wrong, and that is never green. @param {Index | null} shown */
export const toneOf = (status, shown) =>
  status === "verified" && shown?.annexes.some((annex) => annex.isContradicted)
    ? "warn"
    : (TONES[status] ?? "warn");

export function savedBanner() {
  const { checked, withheld, leftOut } = index;
  const unverified = checked.status
    ? "The evidence contradicts itself."
    : "The bundle's maker wrote this page, before any verification.";
  const kept = [
    withheld && `${count(withheld, "file")} withheld`,
    leftOut && `${count(leftOut, "record")} left out`,
  ];
  return verdictPanel(checked, {
    tone: toneOf(checked.status, index),
    words: [
      checked.meaning ? `When this page was made: ${checked.meaning}.` : unverified,
      " It is a view, not proof.",
    ],
    more: [
      ["Not in this page", kept.filter(Boolean).join(", ")],
      [
        "Signer's key",
        [h("code", checked.key), h("p.note", "Get the trust policy from the signer, never from this page.")],
      ],
      [
        "Check again",
        [
          copyable(verifyCommand()),
          h("p.note", "Run this page's commands in the folder that holds the evidence."),
        ],
      ],
    ],
  });
}
