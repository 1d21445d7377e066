// Finds datasets in the project's graph, by words and by what reads what.

export const idOf = ({ space, name }) => `${space}.${name}`;

/** Returns those that have some words in a name, label, table or description: whole names first, then beginnings. */
export function search(datasets, words) {
  const wanted = words.trim().toLowerCase();
  const rank = (dataset) => {
    const names = [dataset.name, dataset.label ?? '', dataset.table].map((text) => text.toLowerCase());
    // A space's name alone would find all its datasets.
    if (wanted.includes('.')) names.push(idOf(dataset).toLowerCase());
    return [names.includes(wanted), names.some((name) => name.startsWith(wanted)), names.some((name) => name.includes(wanted)),
      dataset.description.toLowerCase().includes(wanted)].indexOf(true);
  };
  return datasets.map((dataset) => [rank(dataset), dataset]).filter(([rank]) => rank >= 0).sort(([a], [b]) => a - b).map(([, dataset]) => dataset);
}

/** Returns some datasets, with those up to so many steps upstream and downstream of them, in the order of all. */
export function related(all, start, { upstream = 0, downstream = 0 }) {
  const byId = new Map(all.map((dataset) => [idOf(dataset), dataset]));
  const inputs = (dataset) => dataset.reads.map((read) => read.space && byId.get(idOf(read))).filter(Boolean);
  const edges = Map.groupBy(all.flatMap((reader) => inputs(reader).map((input) => [input, reader])), ([input]) => input);
  const readers = (dataset) => edges.get(dataset)?.map(([, reader]) => reader) ?? [];
  const follow = (next, most) => {
    const steps = new Map(start.map((dataset) => [dataset, 0]));
    for (const [dataset, step] of steps) {
      for (const other of step < most ? next(dataset) : []) if (!steps.has(other)) steps.set(other, step + 1);
    }
    return steps;
  };
  const [before, after] = [follow(inputs, upstream), follow(readers, downstream)];
  return all.filter((dataset) => before.has(dataset) || after.has(dataset));
}
