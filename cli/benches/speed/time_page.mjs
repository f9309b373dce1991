// time_page.mjs FILE RUN: prints the milliseconds to the drawn front page, and to the run's drawn timeline.
import { Reader } from "../../tests/view/browser/reader.mjs";

const [file, run] = process.argv.slice(2);
await Reader.using("chromium", file, [], async (reader) => {
  for (const hash of ["", `#/run/${run}/timeline`]) {
    const start = performance.now();
    await reader.load(hash);
    console.log(Math.round(performance.now() - start));
  }
});
