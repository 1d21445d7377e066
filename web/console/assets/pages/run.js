import { api, path } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { clock, count, duration, elapsed, number } from '../lib/format.js';
import { to } from '../lib/links.js';
import { live } from '../lib/live.js';
import { capital } from '../lib/text.js';
import { sqlBlock } from '../ui/code.js';
import { button } from '../ui/controls.js';
import { icon } from '../ui/icons.js';
import { runButton } from '../ui/run-button.js';
import { facts, heading } from '../ui/shell.js';
import { notice, toast, toastError } from '../ui/states.js';
import { badge, isActive, refreshWords, rowKinds, statusLabel, triggerLabel } from '../ui/status.js';
import { rowCount, table } from '../ui/table.js';
import { askToUndo, showChanges } from '../ui/undo.js';

const meanings = {
  unchanged: 'neither its inputs nor its table had changed, so nothing was done',
  changes: 'only the rows that its inputs’ changes affect were worked out',
};

const changedRows = (run, dataset) => !isActive(run.status) && run.trigger !== 'undo' && dataset.inserted + dataset.updated + dataset.deleted > 0;

/** A section that opens, and stays as the user left it. Its content is made only while it shows. */
function fold(view, id, selector, openAtFirst, summary, content) {
  const open = view.choices.get(id) ?? openAtFirst;
  const onclick = (event) => {
    event.preventDefault();
    view.choices.set(id, !open);
    view.draw();
  };
  return h(selector, { open, 'data-id': id }, h('summary', { onclick }, icon('right'), summary), h('div.folded', open && content()));
}

/** A statement whose work did not commit gets no tick. One that failed opens, unless its error is the one already told. */
function statements(view, owner, list, committed, told) {
  return list.map((statement, i) => {
    const status = (statement.running && 'running') || (statement.error && 'failed') || (committed ? 'succeeded' : 'rolled_back');
    const took = statement.running ? elapsed(statement) : duration(statement.duration_ns / 1e6);
    return fold(view, `${owner}/${i}`, `details.statement.is-${status}`, status === 'failed' && statement.error !== told,
      [h('span.mark', { role: 'img', 'aria-label': statusLabel(status), title: statusLabel(status) }, icon(status)), h('span.grow', capital(statement.purpose)),
        statement.rows > 0 && h('span.muted', count(statement.rows, 'row')), h('span.took', took)],
      () => [statement.error && notice('failed', statement.sql ? 'This statement failed' : 'This step failed', h('p.verbatim', statement.error)),
        statement.sql && sqlBlock(statement.sql)]);
  });
}

function bar(run, dataset) {
  if (!dataset.started_at) return h('span.track');
  const time = (text) => (text ? Date.parse(text) : Date.now());
  const start = time(run.started_at);
  const percent = (ms) => Math.min(100, Math.max(0, (100 * ms) / Math.max(time(run.finished_at) - start, 1)));
  const left = Math.min(percent(time(dataset.started_at) - start), 99);
  return h('span.track', h(`span.is-${dataset.status}`, { style: { left: `${left}%`, width: `${percent(time(dataset.finished_at) - start) - left}%` } }));
}

function datasetRow(view, run, dataset) {
  const { name, status, refresh, warnings = [] } = dataset;
  const changes = [...rowKinds, 'rejected'].filter((kind) => dataset[kind]).map((kind) => `${number(dataset[kind])} ${kind}`);
  if (dataset.errors) changes.push(count(dataset.errors, 'error'));
  if (warnings.length > 0) changes.push(count(warnings.length, 'warning'));
  if (refresh && refresh !== status) changes.unshift(refreshWords(refresh));
  const committed = !['failed', 'cancelled', 'rolled_back'].includes(status);
  const why = dataset.reason ?? meanings[refresh];
  return fold(view, `dataset ${name}`, `details.lane.${status === 'failed' ? 'cause' : ''}`, status === 'failed' || warnings.length > 0,
    [h('span.who', h('span.name', name), h('small', changes.join(', '))), badge(status), bar(run, dataset), h('span.took', elapsed(dataset))],
    () => [
      dataset.error && notice('failed', status === 'failed' ? 'The dataset failed' : 'The dataset was stopped', h('p.verbatim', dataset.error)),
      warnings.map((warning) => notice('warning', 'Warning', h('p.verbatim', warning))),
      why && h('p.muted', `${capital(refreshWords(refresh))}: ${why}`),
      dataset.notes?.map((note) => h('p.muted', note)),
      dataset.samples && h('div.card', table(['Step', 'Record error', 'Value'], dataset.samples.map(({ step, reason, value }) => [step, reason, h('code', value)]))),
      h('div.row', changedRows(run, dataset) && button('Changed rows', () => showChanges(run, name, view.signal), { style: 'small' }),
        h('a.button.small', { href: to.dataset(run.space, name) }, 'Open the dataset'),
        status === 'failed' && h('a.button.small', { href: to.design(run.space, name) }, icon('edit'), 'Design')),
      // A section that has opened only for a warning leaves room for the datasets below it.
      dataset.statements ? fold(view, `statements ${name}`, 'details.card.statements', status === 'failed' || warnings.length === 0,
        h('span.muted', count(dataset.statements.length, 'statement')), () => statements(view, name, dataset.statements, committed, dataset.error))
        : h('p.muted', 'No statement was sent.'),
    ]);
}

/** The notices above the timeline. What a dataset's own section says is not said twice. */
function verdicts(run) {
  const names = (datasets) => datasets.map(({ name }) => name).join(', ');
  const failed = run.datasets.filter((dataset) => dataset.status === 'failed' && dataset.error && run.error?.includes(dataset.error));
  const warned = run.datasets.filter((dataset) => dataset.warnings);
  return [
    failed.length > 0 && notice('failed', `The run failed at ${names(failed)}`),
    failed.length === 0 && run.error && notice(run.status === 'failed' ? 'failed' : 'note', run.status === 'failed' ? 'The run failed' : 'The run was cancelled', h('p.verbatim', run.error)),
    warned.length > 0 && notice('warning', `Checks gave warnings in ${names(warned)}`),
  ];
}

function content(view, run) {
  const cancel = () => api(path`runs/${run.id}`, { method: 'DELETE' }).then(() => toast('Cancelling…'), toastError);
  const total = (kind) => rowCount(run.datasets.reduce((sum, dataset) => sum + dataset[kind], 0));
  return [
    heading({
      crumbs: [['Runs', '#/runs'], [run.space, to.space(run.space)]], title: `Run ${run.id}`, beside: badge(run.status),
      actions: isActive(run.status) ? button('Cancel run', cancel, { style: 'danger', glyph: 'stop' }) : [
        run.datasets.some((dataset) => changedRows(run, dataset)) && button('Undo', () => askToUndo(run, view.signal), { glyph: 'rolled_back' }),
        runButton(run.space, { text: 'Run the space', style: '' })],
    }),
    facts(['Started', clock(run.started_at)], ['Took', elapsed(run)], ['Started by', triggerLabel(run.trigger)], ...rowKinds.map((kind) => [capital(kind), total(kind)])),
    verdicts(run),
    (run.datasets.length > 0 || run.statements) && h('section.card.timeline', { 'aria-label': 'Timeline' },
      run.datasets.map((dataset) => datasetRow(view, run, dataset)),
      run.statements && fold(view, 'run', 'details.lane', run.statements.some((statement) => statement.error),
        h('span.muted', `${count(run.statements.length, 'statement')} of the run itself`), () => h('div.card', statements(view, '', run.statements, true)))),
  ];
}

export function runPage(page, id) {
  page.title(`Run ${id}`);
  const view = { choices: new Map(), signal: page.signal };
  return live(path`runs/${id}`, page.signal, (run) => {
    view.draw = () => patch(page.root, content(view, run));
    view.draw();
    if (isActive(run.status)) return true;
    // Someone who has opened a section is reading it.
    if (view.choices.size === 0) page.root.querySelector('.cause .notice, .statement.is-failed')?.scrollIntoView({ block: 'nearest' });
    return 'done';
  });
}
