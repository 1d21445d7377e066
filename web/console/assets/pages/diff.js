// How this environment's tables differ from another's, as quern diff prints it.
import { api } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { count, number } from '../lib/format.js';
import { capital } from '../lib/text.js';
import { button, loader, select } from '../ui/controls.js';
import { heading } from '../ui/shell.js';
import { empty, toast, toastError } from '../ui/states.js';
import { none, rowCount, rowGrid, table } from '../ui/table.js';

const statuses = { same: ['succeeded', 'Same'], different: ['warning', 'Different'], new: ['note', 'New'], not_built: ['skipped', 'Not built'] };

const verdict = ({ status }) => h(`span.badge.plain-badge.is-${statuses[status][0]}`, statuses[status][1]);

const value = (text) => (text === null ? h('span.null', 'NULL') : h('code.verbatim', text));

function reshaping({ was, type_before: before, type_after: after }) {
  if (!before || !after) return before ? `removed (${before})` : `added (${after})`;
  return [was && `was ${was}`, before !== after && `${before} → ${after}`].filter(Boolean).join(', ');
}

function sampleRows(title, total, rows, columns) {
  const shown = columns.filter(({ name }) => rows.some((row) => Object.hasOwn(row, name)));
  return shown.length > 0 && [h('h3', rows.length < total ? `${title}: ${number(rows.length)} of ${number(total)}` : title),
    rowGrid(shown.map(({ name, type_before: before, type_after: after }) => ({ name, type: after ?? before })), rows.map((row) => shown.map(({ name }) => row[name] ?? null)))];
}

function tableSection(diff, found) {
  const columns = found.columns.filter((column) => column.changed > 0 || (found.status !== 'new' && reshaping(column)));
  const samples = columns.flatMap(({ name, samples = [] }) => samples.map(({ key, before, after }) => [
    name, found.key.map((part) => `${part} = ${Object.hasOwn(key, part) ? key[part] ?? 'NULL' : '…'}`).join(', '), value(before), value(after)]));
  return h('section.card.difference', { 'aria-label': found.table },
    h('div.toolbar.row', h('h2', found.dataset), verdict(found), none(found.key.length > 0 ? `compared by ${found.key.join(', ')}` : 'whole rows compared')),
    found.notes?.map((note) => h('p.padded.muted', capital(note))),
    columns.length > 0 && table(['Column', 'Definition', '>Values changed'], columns.map((column) => [
      [column.name, column.withheld && h('small', 'Its values are withheld')], reshaping(column) || none(), rowCount(column.changed)])),
    samples.length > 0 && [h('h3', 'Changed values'), table(['Column', 'Row', `In ${diff.against}`, 'Here'], samples)],
    sampleRows('Added rows', found.added, found.added_rows, found.columns), sampleRows('Removed rows', found.removed, found.removed_rows, found.columns));
}

function report(diff) {
  if (diff.tables.length === 0) return h('section.card', empty('Nothing to compare', 'This environment has built none of these datasets. Run them first.'));
  const differing = diff.tables.filter(({ status }) => status === 'different' || status === 'new');
  // A table that is not built, or that both environments share, has not been read.
  const counts = (found) => (found.columns.length === 0 ? Array(5).fill(0).map(() => none())
    : [found.rows_before, found.rows_after, found.added, found.removed, found.changed].map(rowCount));
  return [
    h('p.muted', { role: 'status' }, `Differences from ${diff.against} in ${number(differing.length)} of ${count(diff.tables.length, 'table')}`),
    h('section.card', table(['Dataset', 'Status', `>Rows in ${diff.against}`, '>Rows here', '>Added', '>Removed', '>Changed'],
      diff.tables.map((found) => [[h('span.name', found.dataset), h('small', found.table, !differing.includes(found) && found.notes?.map((note) => `: ${note}`))], verdict(found), ...counts(found)]))),
    differing.map((found) => tableSection(diff, found)),
  ];
}

export function diffPage(page) {
  page.title('Diff');
  const others = page.project.environments.filter((name) => name !== page.project.environment);
  if (others.length === 0) {
    fill(page.root, heading({ title: 'Diff' }), h('section.card', empty('No other environment',
      'A diff shows how the rows here differ from those in another environment, such as production. Name your environments in quern.yaml.')));
    return;
  }
  const choice = { against: page.query.get('against') ?? page.project.defers_to ?? '', select: page.query.get('select') ?? '', samples: page.query.get('samples') ?? '5' };
  const query = () => new URLSearchParams(Object.entries(choice).filter(([, text]) => text));
  const result = h('div.stack');
  const load = loader(result);
  const compare = () => {
    history.replaceState(null, '', `#/diff?${query()}`);
    load(async () => (choice.against ? report(await api(`diff?${query()}`, { signal: page.signal }))
      : h('section.card', empty('Choose an environment', 'The diff reads both environments’ tables, and changes neither.'))));
  };
  const change = (name) => (text) => { choice[name] = text; compare(); };
  const copy = () => api(`diff/markdown?${query()}`, { signal: page.signal }).then((text) => navigator.clipboard.writeText(text))
    .then(() => toast('Copied'), toastError);
  const names = h('input.grow', {
    'aria-label': 'Datasets', placeholder: 'Every dataset, or some: sales, tag:daily', value: choice.select,
    oninput: () => { choice.select = names.value.split(',').map((name) => name.trim()).filter(Boolean).join(','); },
  });
  fill(page.root,
    heading({ title: 'Diff', text: 'How the rows of this environment differ from another’s', actions: navigator.clipboard && button('Copy as Markdown', copy, { glyph: 'copy' }) }),
    h('form.row.filters', { onsubmit: (event) => { event.preventDefault(); compare(); } },
      select('Against', [...(choice.against ? [] : [['', 'Against…']]), ...others.map((name) => [name, `Against ${name}`])], choice.against, change('against')), names,
      select('Samples', ['5', '20', '100'].map((most) => [most, `${most} samples`]), choice.samples, change('samples')), h('button.button.primary', 'Compare')),
    result);
  compare();
}
