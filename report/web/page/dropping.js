// Takes files and folders that are dropped anywhere on the page.

/** @param {any} entry A file's or a folder's. @returns {Promise<{ path: string, file: File }[]>} */
async function filesBelow(entry) {
  if (entry.isFile)
    return [
      { path: entry.fullPath.slice(1), file: await new Promise((got, failed) => entry.file(got, failed)) },
    ];
  const [reader, found] = [entry.createReader(), []];
  for (;;) {
    const batch = await new Promise((got, failed) => reader.readEntries(got, failed));
    if (!batch.length) return found.flat();
    found.push(...(await Promise.all(batch.map(filesBelow))));
  }
}

/** @param {(dropped: Promise<{ path: string, file: File }[]>) => void} ondrop */
export function acceptDrops(ondrop) {
  const over = (isOver) => document.body.classList.toggle("dropping", isOver);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    over(true);
  });
  addEventListener("dragleave", () => over(false));
  addEventListener("drop", (event) => {
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    if (!items.length) return;
    event.preventDefault();
    over(false);
    const each = items.map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? filesBelow(entry) : [{ path: file.name, file }];
    });
    ondrop(Promise.all(each).then((found) => found.flat()));
  });
}
