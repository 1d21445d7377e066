// Datasets as a graph: sources on the left, and each dataset to the right of all that it reads.
import { h, svg } from '../lib/dom.js';
import { to } from '../lib/links.js';
import { icon } from './icons.js';
import { statusLabel } from './status.js';

const size = { width: 190, height: 54, gapX: 52, gapY: 20, margin: 24 };

function nodesOf(datasets) {
  const nodes = new Map();
  const nodeFor = (reference) => {
    const id = JSON.stringify([reference.kind, reference.space, reference.name]);
    if (!nodes.has(id)) nodes.set(id, { ...reference, id, inputs: [], outputs: [] });
    return nodes.get(id);
  };
  for (const dataset of datasets) {
    const node = Object.assign(nodeFor({ kind: 'dataset', space: dataset.space, name: dataset.name }), { dataset });
    node.inputs = dataset.reads.map(nodeFor);
    for (const input of node.inputs) input.outputs.push(node);
  }
  return [...nodes.values()];
}

function depthOf(node) {
  if (node.depth === undefined) {
    node.depth = 0; // A cycle ends here.
    node.depth = Math.max(-1, ...node.inputs.map(depthOf)) + 1;
  }
  return node.depth;
}

/** Gives each node its x and y. An edge that spans columns gets a lane in each, so that it passes behind no node. */
function layOut(nodes) {
  nodes.forEach(depthOf);
  for (const node of nodes.filter((n) => !n.dataset)) node.depth = Math.min(...node.outputs.map(depthOf)) - 1;
  const columns = [];
  const put = (node) => (columns[node.depth] ??= []).push(node);
  nodes.forEach(put);
  for (const node of nodes) {
    node.inputs = node.inputs.map((input) => {
      let last = input;
      while (last.depth + 1 < node.depth) {
        if (!last.lane) put(last.lane = { depth: last.depth + 1, inputs: [last], isLane: true });
        last = last.lane;
      }
      return last;
    });
  }
  columns.forEach((column, depth) => {
    const middle = ({ inputs }) => inputs.reduce((sum, input) => sum + (input.y ?? 0), 0) / inputs.length;
    const wanted = (node) => (node.inputs.length ? middle(node) : Infinity);
    let floor = size.margin;
    for (const node of column.sort((a, b) => wanted(a) - wanted(b) || 0)) {
      const half = node.isLane ? 0 : size.height / 2;
      node.x = size.margin + depth * (size.width + size.gapX);
      node.y = Math.max(floor + half, node.inputs.length ? middle(node) : 0);
      floor = node.y + half + size.gapY;
    }
  });
  return columns.flat();
}

function edge(from, node) {
  const start = from.x + size.width;
  const bend = size.gapX / 2;
  const end = node.isLane ? `h${size.width}` : 'm-6-4 5 4-5 4';
  return `M${start} ${from.y}C${start + bend} ${from.y} ${node.x - bend} ${node.y} ${node.x} ${node.y}${end}`;
}

function card(node, { chosen, onPick }) {
  const { dataset } = node;
  const status = dataset?.enabled && dataset.status;
  let note = node.space ? `dataset in ${node.space}` : node.kind;
  if (dataset) {
    const state = dataset.enabled ? statusLabel(status || 'never run') : 'Switched off';
    note = dataset.note ?? [onPick && node.space, state, dataset.transitory && 'transitory'].filter(Boolean).join(' · ');
  }
  const onclick = (event) => {
    if (!onPick || !node.space || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    onPick(node);
  };
  return h(`${node.space ? 'a' : 'div'}.node.${dataset ? `is-${status || 'idle'}` : 'outside'}`, {
    href: dataset?.href ?? (node.space && to.dataset(node.space, node.name)), title: `${node.name}\n${note}`, 'data-id': node.id, onclick, draggable: 'false',
    'aria-current': chosen && node.space === chosen.space && node.name === chosen.name ? 'true' : null,
    style: { left: `${node.x}px`, top: `${node.y - size.height / 2}px`, width: `${size.width}px`, height: `${size.height}px` },
  }, icon(status || node.kind), h('span', h('strong', node.name), h('small', note)));
}

/** Each dataset has its space, and may have a note to show and an href. With onPick, a click chooses a dataset and does not open it. */
export function graph(datasets, options = {}) {
  const nodes = layOut(nodesOf(datasets));
  const width = nodes.reduce((most, node) => Math.max(most, node.x), 0) + size.width + size.margin;
  const height = nodes.reduce((most, node) => Math.max(most, node.y), 0) + size.height / 2 + size.margin;
  return h('div.graph.card.scroll', { 'data-id': 'graph', role: 'group', 'aria-label': 'Datasets and what they read' },
    h('div', { style: { width: `${width}px`, height: `${height}px` } },
      svg('svg.edges', { width, height, 'aria-hidden': true }, svg('path', { d: nodes.flatMap((node) => node.inputs.map((input) => edge(input, node))).join('') })),
      nodes.filter((node) => !node.isLane).map((node) => card(node, options))));
}
