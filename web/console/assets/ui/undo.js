// The rows that a run changed, and taking the run back.
import { api, path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, when } from '../lib/format.js';
import { to } from '../lib/links.js';
import { capital } from '../lib/text.js';
import { dialog } from './controls.js';
import { pagedRows } from './rows.js';
import { empty, failure, notice } from './states.js';
import { rowCount, table } from './table.js';

/** The API answers 400 for a space that keeps nothing, and 404 for a run that is no longer kept. */
const explain = (error) => ([400, 404].includes(error.status) ? empty('The changed rows are not kept', capital(error.message)) : failure(error));

export async function showChanges(run, name, signal) {
  const rows = await pagedRows(path`spaces/${run.space}/datasets/${name}/changes?run=${run.id}&`, signal).catch(explain);
  if (!signal.aborted) dialog(`Rows that run ${run.id} changed in ${name}`, h('div.card', rows), 'Close').classList.add('wide');
}

export async function askToUndo(run, signal) {
  const title = `Undo run ${run.id}`;
  const plan = await api(path`spaces/${run.space}/undo?run=${run.id}`, { signal }).catch((error) => ({ error }));
  if (signal.aborted) return;
  if (plan.error || plan.refusal || plan.runs.length === 0) {
    dialog(title, plan.error ? explain(plan.error) : notice('warning', 'It cannot be undone', h('p.verbatim', capital(plan.refusal ?? 'it has kept no changed rows'))), 'Close');
    return;
  }
  const later = plan.runs.filter(({ id }) => id !== run.id);
  dialog(title, [
    later.length > 0 && notice('warning', `This also takes back ${count(later.length, 'later run')}`),
    h('div.card', table(['Run', 'Table', '>Loses', '>Gets back'], plan.runs.flatMap(({ id, started_at: started, tables }) => tables.map((one) => [
      [`Run ${id}`, h('small', when(started))], one.table, rowCount(one.removes), rowCount(one.restores)])))),
    plan.notes.map((note) => h('p.muted', capital(note))),
    plan.readers.length > 0 && h('p.muted', `These follow at their next run: ${plan.readers.join(', ')}.`),
    h('p.muted', 'Correct the source before the next run, which reads it again. An undo cannot itself be undone.'),
  ], 'Undo', async () => {
    const undo = await api(path`spaces/${run.space}/undo`, { method: 'POST', body: { from: run.id, through: plan.runs[0].id } });
    if (!signal.aborted) location.hash = to.run(undo.id);
  }).classList.add('wide');
}
