import { api, path } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { count, number, refreshWords, when } from '../lib/format.js';
import { remember, to } from '../lib/links.js';
import { dialectSwitch, sqlBlock } from '../ui/code.js';
import { button, loader, select, tabs } from '../ui/controls.js';
import { icon } from '../ui/icons.js';
import { runButton } from '../ui/run-button.js';
import { facts, heading } from '../ui/shell.js';
import { empty, notice } from '../ui/states.js';
import { none, rowGrid, table } from '../ui/table.js';

const pageRows = 100;

function columnsPanel({ columns, geolocations }) {
  const places = (name) => Object.entries(geolocations).flatMap(([group, roles]) => Object.keys(roles)
    .filter((role) => roles[role] === name).map((role) => h('span.tag', icon('url'), `${group}: ${role}`)));
  return table(['Column', 'Type', 'Label', 'Comes from'], columns.map((column) => [
    [h('div.row.unbroken', h('span.name', column.name), column.key && h('span.tag', icon('key'), 'key'),
      column.secure_as.map((name) => h('span.tag', icon('lock'), name)), places(column.name)), h('small', column.description)],
    h('code', column.type), column.label ?? none(),
    column.sources.length > 0 ? h('div.row', column.sources.map((source) => h('code.tag', source))) : none(),
  ]));
}

async function resultPanel(base, signal) {
  const element = h('div');
  const load = loader(element);
  const pageAt = async (offset) => {
    const { columns, rows, next } = await api(`${base}/rows?text=true&limit=${pageRows}&offset=${offset}`, { signal });
    return [
      rowGrid(columns, rows.map((row) => columns.map(({ name }) => row[name]))),
      h('div.foot.row.spread', none(rows.length ? `Rows ${number(offset + 1)} to ${number(offset + rows.length)}` : ''), h('div.row',
        button('Previous', () => load(() => pageAt(Math.max(offset - pageRows, 0))), { style: 'small', disabled: offset === 0 }),
        button('Next', () => load(() => pageAt(offset + rows.length)), { style: 'small', disabled: !next }))),
    ];
  };
  try {
    return fill(element, await pageAt(0));
  } catch (error) {
    if (error.status !== 409) throw error;
    return empty('No stored rows', 'The dataset has no table until it runs. A preview works its rows out and writes nothing.',
      button('Preview rows', ({ currentTarget }) => loader(currentTarget.closest('[role=tabpanel]'))(() => previewPanel(`${base}/preview`, signal))));
  }
}

async function previewPanel(where, signal) {
  const { columns, rows, more } = await api(where, { signal });
  return [rowGrid(columns, rows), h('div.foot.muted', more ? `The first ${count(rows.length, 'row')}` : count(rows.length, 'row'))];
}

function sqlPanel(base, page) {
  const choice = { dialect: '', script: 'false' };
  const body = h('div');
  const load = loader(body);
  const change = (name) => (value) => {
    choice[name] = value;
    load(async () => sqlBlock(await api(`${base}/sql?${new URLSearchParams(choice)}`, { signal: page.signal })));
  };
  change('dialect')('');
  return [h('div.toolbar.row',
    select('Statements', [['false', 'SELECT'], ['true', 'Full script']], 'false', change('script')),
    dialectSwitch(page.project, '', change('dialect'))), body];
}

export async function datasetPage(page, space, name) {
  page.title(`${space}.${name}`);
  const base = path`spaces/${space}/datasets/${name}`;
  // A dataset whose source has broken cannot be described, but its stored rows can still be shown.
  const dataset = await api(base, { signal: page.signal }).catch((error) => { if (!error.status || error.status === 404) throw error; });
  const inFolder = dataset?.file.split('/').length > 2;
  const list = (items) => h('ul', items.map((text) => h('li', text)));
  fill(page.root,
    heading({
      crumbs: [['Spaces', '#/'], [space, to.space(space)]], title: name, text: dataset?.description, beside: dataset?.label && h('span.tag', dataset.label),
      actions: [h('a.button', { href: to.design(space, name) }, icon('edit'), 'Design'), runButton(space, { text: 'Run dataset', options: { datasets: [name] } })],
    }),
    dataset && [
      facts(
        ['Rows', dataset.row_count === null ? none('No table') : number(dataset.row_count)],
        ['Last completed', dataset.last_completed ? when(dataset.last_completed) : none('Never')],
        ...(inFolder ? [['File', dataset.file]] : []), ['Table', dataset.table], ['Target option', dataset.transitory ? 'transitory' : dataset.option],
        ['Next refresh', dataset.refresh ? h('span', { title: dataset.reason }, refreshWords(dataset.refresh)) : none()],
        ['Reads', dataset.reads.map((read, i) => [i > 0 && ', ', read.space ? h('a', { href: to.dataset(read.space, read.name) }, read.name) : read.name])]),
      dataset.changes.length > 0 && notice('warning', 'The source has changed since the last run', list(dataset.changes)),
      dataset.notes.length > 0 && notice('note', 'Worth knowing', list(dataset.notes)),
    ],
    tabs({
      Columns: async () => columnsPanel(dataset ?? await api(base, { signal: page.signal })),
      'Result rows': () => resultPanel(base, page.signal),
      'Source rows': () => previewPanel(`${base}/preview?step=0`, page.signal),
      SQL: () => sqlPanel(base, page),
    }, page.query.get('tab'), (tab) => remember('tab', tab === 'Columns' ? '' : tab)));
}
