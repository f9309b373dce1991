// One item of a score: its rating, the evidence for it, and what the judge was asked.
import { streamAddress } from "./address.js";
import { callInEach } from "./conversation.js";
import { chip, facts, h } from "./dom.js";
import { citation, findingBox } from "./findings.js";
import { pagedList } from "./memory.js";
import { count, duration, short } from "./words.js";

/** @param {Run} run */
export async function itemEvidence(run, page, { id, call, rated, veto, grounds }) {
  const claim = page.claims.find((claim) => claim.id === grounds.claim);
  const zeroedBy = rated?.zeroed_by ?? [];
  const remarks = [
    rated?.self_reported && chip("rests on a number that the agent wrote", "warn"),
    zeroedBy.length > 0 && chip("zeroed by a gate", "bad"),
    veto && chip(`zeroed because ${veto}`, "bad"),
  ];
  const checks = page.spotChecks.filter((check) => check.item === id);
  const conversations = await callInEach(run, page, call);
  return [
    zeroedBy.length > 0 && [
      h("h3", "Why it scores nothing"),
      zeroedBy.map((place) => findingBox(run, page, place)),
    ],
    rated && [
      h("h3", `The judge rated it ${rated.rating} `, remarks),
      h("blockquote", rated.rationale),
      h("h3", "Evidence"),
      grounds.citations.length
        ? grounds.citations.map((cited) => citation(run, cited))
        : h("p.note", "The judge cites nothing."),
    ],
    claim?.verdict && claimEvidence(run, claim),
    h("h3", "Criterion"),
    grounds.criterion
      ? criterion(grounds.criterion)
      : h("p.note", "Withheld, as evaluator-only text. Its hash is in the ledger."),
    checks.map((check) => [
      h("h3", `Spot check by ${short(check.author)}: ${check.rating}`),
      h("blockquote", check.note),
    ]),
    conversations.length > 0 && [h("h3", `The conversation of call ${call}`), conversations],
  ];
}

function criterion({ criterion, facets, anchors, claim, references }) {
  return [
    h("p.prose", criterion),
    facts([
      ["Claim", claim?.statement],
      ["Met when", claim?.criterion],
      [
        "Facets",
        facets.length > 0 &&
          h(
            "ul",
            facets.map((facet) => h("li", facet)),
          ),
      ],
      [
        "Anchors",
        anchors.length > 0 &&
          h(
            "details",
            h("summary", "From the lowest rating up"),
            h(
              "ul",
              anchors.map((anchor) => h("li", anchor)),
            ),
          ),
      ],
      ...references.map(([id, text]) => [`Reference ${id}`, text]),
    ]),
  ];
}

/** @param {Run} run */
function claimEvidence(run, { id, verdict, names, reported, attempts, attemptCount }) {
  const attempt = ({ name, sufficient, location, seconds, files }) => {
    const href = seconds != null && streamAddress(run.id, "timeline", null, { at: seconds });
    const when = h("small", seconds == null ? location : `at ${duration(seconds)}`);
    const results = files.map((path) =>
      h("a.link", { href: streamAddress(run.id, "files", path) }, path.split("/").slice(3).join("/")),
    );
    return h(
      "li",
      h("a", { href }, `Attempt ${name}`),
      chip(sufficient ? "sufficient" : "not sufficient", sufficient ? "met" : ""),
      when,
      results,
    );
  };
  const called = names.some((name) => name !== id) && `The system calls it ${names.join(", ")}. `;
  const cut =
    attemptCount > attempts.length &&
    ` The first ${attempts.length} are listed here, and the others are in the timeline.`;
  return [
    h(
      "h3",
      `Claim ${id} is ${verdict} `,
      reported && verdict !== "met" && chip("the system reported it as attained", "overclaimed"),
    ),
    h(
      "p.note",
      called,
      `The judge finds ${count(attemptCount, "attempt")} on it. `,
      h("a.link", { href: streamAddress(run.id, "timeline", null, { claim: id }) }, "See its events."),
      cut,
    ),
    pagedList("attempts", "ul.rows.attempts", attempts, attempt, 20),
  ];
}
