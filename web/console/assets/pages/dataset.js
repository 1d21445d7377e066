import { api, path } from '../lib/api.js';
import { fill, h, patch } from '../lib/dom.js';
import { clock, count, number, when } from '../lib/format.js';
import { remember, to } from '../lib/links.js';
import { live } from '../lib/live.js';
import { same } from '../lib/text.js';
import { dialectSwitch, sqlBlock } from '../ui/code.js';
import { button, loader, select, tabs } from '../ui/controls.js';
import { icon } from '../ui/icons.js';
import { pagedRows } from '../ui/rows.js';
import { runButton } from '../ui/run-button.js';
import { runOptionsButton } from '../ui/run-options.js';
import { facts, heading } from '../ui/shell.js';
import { empty, failure, mistakeList, notice } from '../ui/states.js';
import { badge, isActive, refreshWords } from '../ui/status.js';
import { none, rowGrid, table } from '../ui/table.js';
import { historyPanel } from './dataset-history.js';

function columnsPanel({ space, name, columns, geolocations }) {
  const places = (column) => Object.entries(geolocations).flatMap(([group, roles]) => Object.keys(roles)
    .filter((role) => roles[role] === column).map((role) => h('span.tag', icon('url'), `${group}: ${role}`)));
  return table(['Column', 'Type', 'Label', 'Comes from', ''], columns.map((column) => [
    [h('div.row.unbroken', h('span.name', column.name), column.key && h('span.tag', icon('key'), 'key'), column.link && h('span.tag', { title: column.link }, 'link'),
      column.secure_as.map((clearance) => h('span.tag', icon('lock'), clearance)), places(column.name)), h('small', column.description)],
    h('code', column.type), column.label ?? none(),
    column.sources.length > 0 ? h('div.row', column.sources.map((source) => h('code.tag', source))) : none(),
    h('a', { href: to.graph(space, name, column.name), 'aria-label': `Trace ${column.name}`, 'data-id': `trace ${column.name}` }, 'Trace'),
  ]));
}

async function resultPanel(base, signal) {
  try {
    return await pagedRows(`${base}/rows?`, signal);
  } catch (error) {
    if (error.mistakes?.length > 0) return storedPanel(base, 100, signal, firstRows);
    if (error.status !== 409) throw error;
    return empty('No stored rows', 'The dataset has no table until it runs. A preview works its rows out and writes nothing.',
      button('Preview rows', ({ currentTarget }) => loader(currentTarget.closest('[role=tabpanel]'))(() => previewPanel(`${base}/preview`, signal))));
  }
}

const firstRows = ({ columns, rows, more }) => [rowGrid(columns, rows), h('div.foot.muted', more ? `The first ${count(rows.length, 'row')}` : count(rows.length, 'row'))];

const previewPanel = async (where, signal) => firstRows(await api(where, { signal }));

/** Shows the table itself, for a dataset that cannot be described: a table that it depends on may have gone. */
async function storedPanel(base, limit, signal, show) {
  const stored = await api(`${base}/stored?limit=${limit}`, { signal });
  return stored.columns.length > 0 ? [h('p.toolbar.muted', 'This is the table as the last run left it.'), show(stored)] : h('p.padded.muted', 'The dataset has no table yet.');
}

const storedColumns = ({ columns }) => table(['Column', 'Type'], columns.map(({ name, type }) => [h('span.name', name), h('code', type)]));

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

/** summary needs no warehouse. described is the dataset's description, or { error } if that has failed. */
function overview(space, summary, described) {
  const { name } = summary;
  const list = (items) => h('ul', items.map((text) => h('li', text)));
  const measured = described.error ? [] : [
    ['Rows', described.row_count === null ? none('No table') : h('span', { title: `Counted at ${clock(described.at)}` }, number(described.row_count))],
    ['Last completed', described.last_completed ? when(described.last_completed) : none('Never')], ['Table', described.table],
    ['Next refresh', described.refresh ? h('span', { title: described.reason }, refreshWords(described.refresh)) : none()]];
  return [
    heading({
      crumbs: [['Spaces', '#/'], [space, to.space(space)]], title: name, text: summary.description,
      beside: [summary.label && h('span.tag', summary.label), summary.status && h('a', { href: to.run(summary.status_run) }, badge(summary.status))],
      actions: [h('a.button', { href: to.graph(space, name) }, icon('graph'), 'Graph'), h('a.button', { href: to.design(space, name) }, icon('edit'), 'Design'),
        runOptionsButton(space, name), runButton(space, { text: 'Run dataset', options: { datasets: [name] } })],
    }),
    facts(...measured, ...(summary.file.split('/').length > 2 ? [['File', summary.file]] : []), ['Target option', summary.transitory ? 'transitory' : summary.option],
      ['Reads', summary.reads.map((read, i) => [i > 0 && ', ', read.space ? h('a', { href: to.dataset(read.space, read.name) }, read.name) : read.name])]),
    described.mistakes?.length > 0 && notice('warning', 'A source cannot be read now. This page shows what the last run left.', mistakeList(described.mistakes)),
    described.changes?.length > 0 && notice('warning', 'The source has changed since the last run', list(described.changes)),
    described.notes?.length > 0 && notice('note', 'Worth knowing', list(described.notes)),
  ];
}

export async function datasetPage(page, space, name) {
  page.title(`${space}.${name}`);
  const { signal } = page;
  const base = path`spaces/${space}/datasets/${name}`;
  const top = h('div.stack.overview');
  let summary, described, panels, ended;
  let newest = 0;
  const render = () => summary && described && patch(top, overview(space, summary, described), described.error && failure(described.error, refresh));
  const describe = async () => {
    const turn = ++newest;
    const answer = await api(base, { signal }).then((answer) => ({ ...answer, at: Date.now() }), (error) => ({ error }));
    if (turn === newest || !described) described = answer;
    if (!described.error) summary ??= described;
    render();
  };
  async function refresh() {
    await describe();
    const paged = panels?.querySelector('.paged');
    (paged ?? panels)?.dispatchEvent(new Event('reload'));
  }
  // Any run may change the rows: of a dataset that writes the same table, or of one under a view.
  await live('spaces', signal, ({ spaces }) => {
    const now = spaces.map(({ last_run: run }) => run?.finished_at).filter(Boolean);
    if (ended && now.some((time) => !ended.includes(time))) refresh();
    ended = now;
  });
  await Promise.all([describe(), live(path`spaces/${space}`, signal, ({ datasets }) => {
    summary = datasets.find((dataset) => same(dataset.name, name)) ?? summary;
    render();
    return isActive(summary?.status);
  })]);
  if (!summary) throw described.error;
  document.addEventListener('visibilitychange', () => document.hidden || describe(), { signal });
  panels = tabs({
    Columns: () => (described.error ? storedPanel(base, 0, signal, storedColumns) : columnsPanel(described)),
    'Result rows': () => resultPanel(base, signal),
    'Source rows': () => previewPanel(`${base}/preview?step=0`, signal),
    SQL: () => sqlPanel(base, page),
    History: () => historyPanel(base, signal),
  }, page.query.get('tab'), (tab) => remember('tab', tab === 'Columns' ? '' : tab), ['Columns', 'Result rows', 'History']);
  fill(page.root, top, panels);
}
