// verifier.mjs PAGE BUNDLES RESULTS…: the verifier page against the command line, in each browser.
// BUNDLES is a folder of `NAME.zip` with `NAME.policy`. Each of RESULTS is a folder of tables and result files.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { BROWSERS, Reader, run } from "./reader.mjs";

const [file, bundles, ...results] = process.argv.slice(2);
const fixture = (path) => fileURLToPath(new URL(`../../../../fixtures/${path}`, import.meta.url));
const [SMALL, SMALL_POLICY] = ["zip", "policy"].map((ending) => fixture(`bundles/smollm2.${ending}`));

/** What the command line finds, in the page's terms. @param {string} words */
function expected(words) {
  const { output, exit } = run(`scoreproof --json ${words}`);
  if (exit === 2) return { status: "unreadable", codes: undefined };
  const { status, verdict, problems } = JSON.parse(output);
  return { status: status ?? verdict, codes: problems?.map(({ code }) => code).join(" ") };
}

/** The outcome, once `act` has made the page check again. @param {Reader} reader @param {() => Promise<unknown>} act */
async function outcomeOf(reader, act) {
  await reader.page.$eval(".outcome", (it) => it.replaceChildren());
  await act();
  return (await reader.sees("[data-status]"))
    .evaluate(({ dataset }) => [dataset.status, dataset.codes])
    .then(([status, codes]) => ({ status, codes: codes ?? undefined }));
}

const statusOf = async (reader, ...files) => (await outcomeOf(reader, () => reader.give(...files))).status;

const kept = readdirSync(bundles)
  .filter((name) => name.endsWith(".zip"))
  .map((name) => [join(bundles, name), join(bundles, name.replace(/zip$/, "policy"))]);
const golden = ["bundles/format-1", ...readdirSync(fixture("vectors")).map((name) => `vectors/${name}`)]
  .filter(
    (folder) =>
      statSync(fixture(folder)).isDirectory() && readdirSync(fixture(folder)).includes("bundle.zip"),
  )
  .map((folder) => ["bundle.zip", "trust.policy"].map((name) => fixture(`${folder}/${name}`)));
const cases = [[SMALL, SMALL_POLICY], ...golden, ...kept].map((files) => ({
  files,
  verdict: expected(`verify '${files[0]}' --trust '${files[1]}'`),
}));
assert.equal(
  new Set(cases.map(({ verdict }) => verdict.status)).size,
  5,
  "every status is among the bundles",
);

/** @param {Reader} reader */
async function trust(reader) {
  assert.equal(await statusOf(reader, SMALL), "untrusted");
  await reader.sees("#ranking");
  const paste = async (text) =>
    (await outcomeOf(reader, () => reader.type(".intake .field input", text))).status;
  const keyOf = (policy) => readFileSync(policy, "utf8").match(/^log (\S+)/m)[1];
  assert.equal(await paste(keyOf(golden[0][1])), "untrusted");
  assert.equal(await paste("no key"), "unreadable");
  assert.equal(await paste(keyOf(SMALL_POLICY)), "verified");
  assert.equal(await statusOf(reader, SMALL_POLICY), "verified");
  assert.equal(await paste(""), "verified");
  await reader.sees("#ranking");
  await reader.fitsScreens({ verdict: "#/" });
  assert.equal(
    (await outcomeOf(reader, () => reader.click("[aria-label='Remove smollm2.policy']"))).status,
    "untrusted",
  );

  assert.equal(await statusOf(reader, ...golden[0], fixture("bundles/format-1/authority.pem")), "verified");
  await reader.sees(".checks li", "stamped by");
}

/** Drops files as a file manager would. @param {Reader} reader @param {string[]} paths @param {string} root */
function drop(reader, paths, root) {
  const files = paths.map((path) => [relative(root, path), readFileSync(path).toString("base64")]);
  return reader.page.evaluate((files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, base64] of files)
      dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (it) => it.charCodeAt(0))], name));
    document.body.dispatchEvent(
      Object.defineProperty(new Event("drop", { bubbles: true, cancelable: true }), "dataTransfer", {
        value: dataTransfer,
      }),
    );
  }, files);
}

/** @param {Reader} reader */
async function audits(reader) {
  const below = (path) =>
    statSync(path).isFile() ? [path] : readdirSync(path).flatMap((name) => below(join(path, name)));
  const given = [
    ...results.flatMap((folder) => readdirSync(folder).map((name) => join(folder, name))),
    ...["2", "15"].map((number) => fixture(`published/researchflow-table${number}.csv`)),
  ];
  const seen = new Set();
  for (const path of given) {
    const { status } = await outcomeOf(reader, () => drop(reader, below(path), join(path, "..")));
    assert.equal(status, expected(`audit '${path}'`).status, basename(path));
    if (status === "mismatch" && !seen.has(status)) await reader.fitsScreens({ audit: "#/" });
    seen.add(status);
  }
  assert(seen.has("match") && seen.has("mismatch"));
  const ratings = given.flatMap(below).find((path) => /mt-bench.*single/.test(path));
  await statusOf(reader, ratings);
  for (const [figure, status] of Object.entries({ 6.53: "match", 7.53: "mismatch" })) {
    assert.equal(expected(`audit '${ratings}' --expect ${figure}`).status, status);
    await reader.type(".outcome .field input", figure);
    await reader.sees(`[data-status=${status}]`);
  }
  await reader.load();
  console.log(`${reader.name}: ${given.length} audits agree`);
}

assert(statSync(file).size < 6e6);
for (const browser of BROWSERS) {
  await Reader.using(browser, file, [], async (reader) => {
    reader.isVerifier = true;
    await reader.load();
    await reader.fitsScreens({ empty: "#/" });
    assert.equal((await reader.texts("input[type=file]")).length, 1);
    await trust(reader);
    await reader.load();
    assert.equal(
      (await outcomeOf(reader, () => drop(reader, [SMALL, SMALL_POLICY], join(SMALL, "..")))).status,
      "verified",
    );
    await audits(reader);
    for (const { files, verdict } of cases)
      assert.deepEqual(await outcomeOf(reader, () => reader.give(...files)), verdict, files[0]);
    await statusOf(reader, ...cases.find(({ verdict }) => verdict.status === "failed").files);
    await reader.fitsScreens({ failed: "#/" });
    console.log(`${browser}: the verdicts on ${cases.length} bundles agree`);
  });
}
