// The addresses of the console's pages.
import { path } from './api.js';

export const to = {
  space: (space) => path`#/spaces/${space}`,
  dataset: (space, dataset) => path`#/spaces/${space}/datasets/${dataset}`,
  design: (space, dataset) => (dataset ? path`#/spaces/${space}/design?dataset=${dataset}` : path`#/spaces/${space}/design`),
  newDataset: (space) => path`#/spaces/${space}/design?new`,
  graph: (space, dataset, column = '') => (dataset ? path`#/graph?dataset=${space}.${dataset}&column=${column}` : path`#/graph?space=${space}`),
  runs: (space) => path`#/runs?space=${space}`,
  run: (id) => path`#/runs/${id}`,
};

/** Notes a choice in the address, without leaving the page. */
export function remember(name, value) {
  const [page, old] = location.hash.split('?');
  const query = new URLSearchParams(old);
  if (value) query.set(name, value);
  else query.delete(name);
  history.replaceState(null, '', (page || '#/') + (query.size ? `?${query}` : ''));
}
