// The chunks that are stored in the page itself.

/** @param {string} name @returns {Promise<Uint8Array<ArrayBuffer> | null>} */
export async function embedded(name) {
  const element = document.getElementById(`data-${name}`);
  if (!element) return null;
  const packed = atob(element.textContent);
  const bytes = new Uint8Array(packed.length);
  for (let place = 0; place < packed.length; place++) bytes[place] = packed.charCodeAt(place);
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(unpacked).arrayBuffer());
}
