// The whole project as one graph. The address holds what is chosen: a space, a dataset, one of its columns.
import { api, path } from '../lib/api.js';
import { idOf, related, search } from '../lib/datasets.js';
import { fill, h, patch } from '../lib/dom.js';
import { count, number } from '../lib/format.js';
import { remember, to } from '../lib/links.js';
import { live } from '../lib/live.js';
import { repeatable } from '../lib/pointer.js';
import { button, iconButton, select } from '../ui/controls.js';
import { graph } from '../ui/graph.js';
import { icon } from '../ui/icons.js';
import { runOptionsButton } from '../ui/run-options.js';
import { heading } from '../ui/shell.js';
import { empty, failure, loading } from '../ui/states.js';
import { badge } from '../ui/status.js';
import { zoomer } from '../ui/zoom.js';

const mostListed = 50;
/** A project with more datasets than this opens as a graph of its spaces. */
const mostAtFirst = 150;
const everyDataset = '*';
const reaches = [['', 'All upstream and downstream'], ['1', '1 step each way'], ['2', '2 steps each way'], ['5', '5 steps each way'], ['project', 'The whole project']];

/** Maps each dataset on a column's way to its columns there. */
function columnsOnTheWay(chosen, column, lineage) {
  const all = [{ space: chosen.space, dataset: chosen.name, column }, ...lineage.upstream, ...lineage.downstream];
  return Map.groupBy(all, ({ space, dataset }) => idOf({ space, name: dataset }));
}

/** Keeps the datasets on a column's way, and of their other sources those that the column comes from. */
function narrowTo(datasets, columns, sources) {
  const feeds = ({ kind, space, name }) => {
    if (space) return columns.has(idOf({ space, name }));
    // Lineage names a table as the warehouse does. Other kinds of source have no name there to go by, and stay.
    const part = { table: `${name.split(/[.:] ?/).at(-1)}.`, file: `${name}:` }[kind];
    return !part || sources.some((source) => source.toLowerCase().includes(part.toLowerCase()));
  };
  return datasets.filter((dataset) => columns.has(idOf(dataset)))
    .map((dataset) => ({ ...dataset, reads: dataset.reads.filter(feeds), note: columns.get(idOf(dataset)).map(({ column }) => column).join(', ') }));
}

function lineageLists(view, lineage) {
  const entry = ({ space, dataset, column }) => h('li', h('button.link',
    { type: 'button', onclick: () => view.choose({ dataset: idOf({ space, name: dataset }), column }) }, `${space}.${dataset}.${column}`));
  const list = (title, items, nothing) => h('section', { 'aria-label': title }, h('h2', title),
    items.length > 0 ? h('ul', items.slice(0, 4 * mostListed), items.length > 4 * mostListed && h('li.muted', `and ${number(items.length - 4 * mostListed)} more`)) : h('p.muted', nothing));
  return [
    list('Comes from', [...lineage.upstream.map(entry), ...lineage.sources.map((source) => h('li', source))], 'No other column.'),
    list('Feeds', lineage.downstream.map(entry), 'No other column.'),
    lineage.inexact.length > 0 && h('p.muted', `The lineage is not exact in ${lineage.inexact.join(', ')}, because of mistakes or of SQL that Quern cannot follow.`),
  ];
}

/** answer is undefined while it is read. */
const awaited = (answer, show) => (answer ? (answer.error ? failure(answer.error) : show(answer)) : loading());

function details(view, chosen) {
  const { column } = view.choice;
  const chip = ({ name }) => button(name, () => view.choose({ column: name === column ? '' : name }), { style: 'small', 'aria-pressed': name === column });
  return [
    h('div.row.spread.unbroken', h('a.name.clipped', { href: to.dataset(chosen.space, chosen.name), title: idOf(chosen) }, idOf(chosen)),
      iconButton('close', 'Show the whole project', () => view.choose({ dataset: '', column: '' }))),
    chosen.description && h('p.muted', chosen.description),
    h('div.row', chosen.status && h('a', { href: to.run(chosen.status_run) }, badge(chosen.status)), runOptionsButton(chosen.space, chosen.name, { style: 'small', disabled: !chosen.enabled })),
    h('section', h('h2', 'Columns'), awaited(view.described, ({ columns }) => h('div.row', columns.map(chip)))),
    column ? awaited(view.lineage, (lineage) => lineageLists(view, lineage)) : h('p.muted', 'Choose a column to see where it comes from and what it feeds.'),
  ];
}

function matches(view, words) {
  const found = search(view.datasets, words);
  const entry = (dataset) => h('li', h('button.link', { type: 'button', onclick: () => view.choose({ dataset: idOf(dataset), column: '' }) }, idOf(dataset)));
  return h('section', { 'aria-label': 'Matches' }, h('h2', `${count(found.length, 'dataset')} found`), h('ul', found.slice(0, mostListed).map(entry)));
}

/** Returns a stand-in for each space, which reads the spaces that its datasets read. */
function asSpaces(datasets) {
  return [...Map.groupBy(datasets, ({ space }) => space)].map(([space, own]) => {
    const read = new Set(own.flatMap(({ reads }) => reads.map((source) => source.space)).filter((other) => other && other !== space));
    const failed = own.filter(({ enabled, status }) => enabled && status === 'failed').length;
    return {
      space, name: space, href: to.graph(space), enabled: true, status: failed > 0 && 'failed', note: count(own.length, 'dataset') + (failed > 0 ? `, ${number(failed)} failed` : ''),
      reads: [...read].map((other) => ({ kind: 'dataset', space: other, name: other })),
    };
  });
}

function shown({ datasets, choice, lineage }, chosen) {
  if (chosen && choice.column && lineage?.sources) return narrowTo(datasets, columnsOnTheWay(chosen, choice.column, lineage), lineage.sources);
  if (!chosen || choice.reach === 'project') return datasets.filter((dataset) => ['', everyDataset, dataset.space].includes(choice.space));
  const steps = Number(choice.reach) || Infinity;
  return related(datasets, [chosen], { upstream: steps, downstream: steps });
}

export async function graphPage(page) {
  page.title('Graph');
  const view = { choice: Object.fromEntries(['space', 'dataset', 'column', 'reach'].map((name) => [name, page.query.get(name) ?? ''])), choose };
  const [controls, canvas, side] = [h('div.row'), h('div.canvas'), h('aside.card.stack')];
  const zoom = zoomer(canvas);
  const chosenDataset = () => view.datasets.find((dataset) => idOf(dataset) === view.choice.dataset);
  const words = h('input', {
    type: 'search', placeholder: 'Find a dataset', 'aria-label': 'Search', oninput: drawSide,
    onkeydown: ({ key }) => key === 'Enter' && side.querySelector('[aria-label=Matches] button')?.click(),
  });

  function drawSide() {
    const chosen = chosenDataset();
    patch(side, words.value.trim() ? matches(view, words.value) : chosen && details(view, chosen));
  }

  function draw() {
    const chosen = chosenDataset();
    const datasets = shown(view, chosen);
    const spaces = [...new Set(view.datasets.map(({ space }) => space))];
    const large = view.datasets.length > mostAtFirst && spaces.length > 1;
    const bySpace = large && !chosen && !view.choice.space;
    const onPick = (node) => choose(bySpace ? { space: node.space } : { dataset: idOf(node), column: '' });
    patch(controls, h('span.muted', { role: 'status' }, `${bySpace ? count(spaces.length, 'space') : number(datasets.length)} of ${count(view.datasets.length, 'dataset')}`),
      chosen ? select('Reach', reaches, view.choice.reach, (reach) => choose({ reach, column: '' }))
        : select('Space', [['', 'Every space'], ...(large ? [[everyDataset, 'Every dataset']] : []), ...spaces], view.choice.space, (space) => choose({ space })),
      iconButton('minus', 'Zoom out', () => zoom.by(1 / 1.4), repeatable), iconButton('plus', 'Zoom in', () => zoom.by(1.4), repeatable),
      button('Fit', () => zoom.fit(), { style: 'small' }));
    patch(canvas, datasets.length > 0 ? graph(bySpace ? asSpaces(datasets) : datasets, { chosen, onPick })
      : h('section.card', empty('No datasets', 'The graph shows every dataset, and what it reads.')));
    drawSide();
  }

  function centre() {
    zoom.fit(0.7);
    const [box, node] = [canvas.querySelector('.graph'), canvas.querySelector('[aria-current]')];
    const [outer, inner] = [box, node].map((element) => element?.getBoundingClientRect());
    if (node) box.scrollBy(inner.x - outer.x + (inner.width - outer.width) / 2, inner.y - outer.y + (inner.height - outer.height) / 2);
    else box?.scrollTo(0, 0);
  }

  /** Reads view[name] for what is chosen now, unless it has been read for the same. */
  const asked = {};
  async function ask(name, where) {
    if (asked[name] === where) return;
    [asked[name], view[name]] = [where, undefined];
    const answer = where && await api(where, { signal: page.signal }).catch((error) => ({ error }));
    if (!where || asked[name] !== where) return;
    view[name] = answer;
    if (name === 'described') return drawSide();
    draw();
    centre();
  }

  function choose(changes) {
    Object.assign(view.choice, changes, changes.dataset && { space: '' });
    for (const [name, value] of Object.entries(view.choice)) remember(name, value);
    words.value = '';
    const chosen = chosenDataset();
    const base = chosen && path`spaces/${chosen.space}/datasets/${chosen.name}`;
    ask('described', base);
    ask('lineage', base && view.choice.column && base + path`/lineage?column=${view.choice.column}`);
    draw();
    centre();
  }

  await live('graph', page.signal, ({ datasets }) => {
    view.datasets = datasets;
    if (canvas.isConnected) draw();
  });
  page.root.classList.add('wide');
  fill(page.root, heading({ title: 'Graph' }), h('div.row.spread', h('label.search', icon('search'), words), controls), h('div.explorer', canvas, side));
  choose({});
}
