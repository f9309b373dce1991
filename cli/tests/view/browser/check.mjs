// check.mjs SCENARIO: in a folder that holds a bundle and its report, plays the scenario in each browser.
import { existsSync } from "node:fs";
import { BROWSERS, Reader } from "./reader.mjs";

const { default: scenario } = await import(`./${process.argv[2]}.mjs`);
const verifier = process.env.SCOREPROOF_VERIFIER;
const given = verifier ? ["the evidence.zip", "trust.policy"].filter(existsSync) : [];
for (const browser of BROWSERS) await Reader.using(browser, verifier ?? "report.html", given, scenario);
