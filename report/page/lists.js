// Searching, grouping and remembering.

/** How many of the first items of a sorted list have a time of at most `seconds`. */
export function upTo(list, seconds, timeOf = (item) => item) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    // Times are whole milliseconds, which their sums in floating point only come close to.
    if (timeOf(list[middle]) < seconds + 5e-4) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}

export const greatest = (values, least = -Infinity) => values.reduce((a, b) => Math.max(a, b ?? a), least);

export const smallest = (values, most = Infinity) => values.reduce((a, b) => Math.min(a, b ?? a), most);

/** Computes each key's value once. @template Value @param {(key?: any) => Value} compute @returns {(key?: any) => Value} */
export function cached(compute) {
  const known = new Map();
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}
