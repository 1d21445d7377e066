import { api, path } from '../lib/api.js';
import { fill, h, patch } from '../lib/dom.js';
import { clock, count, duration, number, refreshWords, when } from '../lib/format.js';
import { remember, to } from '../lib/links.js';
import { live } from '../lib/live.js';
import { barChart } from '../ui/chart.js';
import { dialectSwitch, sqlBlock } from '../ui/code.js';
import { button, loader, select, tabs } from '../ui/controls.js';
import { icon } from '../ui/icons.js';
import { pagedRows } from '../ui/rows.js';
import { runButton } from '../ui/run-button.js';
import { runOptionsButton } from '../ui/run-options.js';
import { facts, heading } from '../ui/shell.js';
import { badge, capital, empty, failure, isActive, mistakeList, notice, statusLabel } from '../ui/states.js';
import { none, rowCount, rowGrid, table } from '../ui/table.js';

const rowKinds = ['inserted', 'updated', 'deleted'];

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

async function historyPanel(base, signal) {
  const runs = (await api(`${base}/runs`, { signal })).runs.filter((run) => run.started_at && run.finished_at);
  if (runs.length === 0) return empty('No runs yet', 'Once the dataset has run, this shows how long each run took and how many rows it changed.');
  const took = (run) => Date.parse(run.finished_at) - Date.parse(run.started_at);
  const chart = (title, spell, legend, parts, words) => barChart({
    title, spell, legend, ends: [...new Set([runs.at(-1), runs[0]])].map((run) => when(run.started_at)),
    bars: runs.toReversed().map((run) => ({ href: to.run(run.run), parts: parts(run), title: `Run ${run.run}, ${clock(run.started_at)}: ${words(run)}` })),
  });
  const tone = ({ status }) => `is-${status === 'unchanged' ? 'succeeded' : status}`;
  return [
    h('div.charts',
      chart('Duration', duration, [['is-succeeded', 'Completed'], ['is-failed', 'Failed'], ['is-rolled_back', 'Rolled back']],
        (run) => [[tone(run), Math.max(took(run), 0.1)]], (run) => `${duration(took(run))}, ${statusLabel(run.status).toLowerCase()}`),
      chart('Rows', number, rowKinds.map((kind) => [`is-${kind}`, capital(kind)]),
        (run) => rowKinds.map((kind) => [`is-${kind}`, run[kind]]), (run) => rowKinds.map((kind) => `${number(run[kind])} ${kind}`).join(', '))),
    table(['Run', 'Status', 'Started', 'Refresh', '>Took', '>Inserted', '>Updated', '>Deleted'], runs.map((run) => [
      h('a.name.unbroken', { href: to.run(run.run), 'data-id': `run ${run.run}` }, `Run ${run.run}`), badge(run.status), when(run.started_at),
      run.refresh ? [capital(refreshWords(run.refresh)), run.reason && h('small.clipped', { title: run.reason }, run.reason)] : none(),
      duration(took(run)), ...rowKinds.map((kind) => rowCount(run[kind]))])),
  ];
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
    summary = datasets.find((dataset) => dataset.name.toLowerCase() === name.toLowerCase()) ?? summary;
    render();
    return isActive(summary?.status);
  })]);
  if (!summary) throw described.error;
  document.addEventListener('visibilitychange', () => document.hidden || describe(), { signal });
  panels = tabs({
    Columns: () => (described.error ? h('p.padded.muted', 'The columns are not known.') : columnsPanel(described)),
    'Result rows': () => resultPanel(base, signal),
    'Source rows': () => previewPanel(`${base}/preview?step=0`, signal),
    SQL: () => sqlPanel(base, page),
    History: () => historyPanel(base, signal),
  }, page.query.get('tab'), (tab) => remember('tab', tab === 'Columns' ? '' : tab), ['Columns', 'Result rows', 'History']);
  fill(page.root, top, panels);
}
