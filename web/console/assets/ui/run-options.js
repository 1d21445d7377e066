// Asks how to run a space or a dataset, and shows what a dry run finds.
import { api, path } from '../lib/api.js';
import { idOf, related } from '../lib/datasets.js';
import { fill, h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { to } from '../lib/links.js';
import { capital } from '../lib/text.js';
import { button, dialog, loader } from './controls.js';
import { startRun } from './run-button.js';
import { notice, toastError } from './states.js';
import { badge, refreshWords } from './status.js';
import { none, rowCount, table } from './table.js';

const mostListed = 12;

function dryRunResult({ runs }) {
  const outcomes = runs.flatMap((run) => run.datasets.map((dataset) => ({ ...dataset, space: run.space })));
  const refresh = (dataset) => (dataset.refresh ? h('span', { title: dataset.reason }, capital(refreshWords(dataset.refresh))) : none());
  return h('div.stack',
    [...new Set(runs.map((run) => run.error).filter(Boolean))].map((error) => notice('failed', 'The run would fail', h('p.verbatim', error))),
    outcomes.flatMap((dataset) => (dataset.warnings ?? []).map((warning) => notice('warning', `${idOf(dataset)} would warn`, h('p.verbatim', warning)))),
    h('div.card', table(['Dataset', 'Refresh', '>Inserted', '>Updated', '>Deleted'], outcomes.map((dataset) => [
      idOf(dataset), ['succeeded', 'unchanged'].includes(dataset.status) ? refresh(dataset) : badge(dataset.status),
      rowCount(dataset.inserted), rowCount(dataset.updated), rowCount(dataset.deleted)]))),
    h('p.muted', 'This was a dry run: nothing was written.'));
}

async function askToRun(space, name) {
  const all = (await api('graph')).datasets.filter((dataset) => dataset.enabled);
  const named = all.filter((dataset) => dataset.space === space && (!name || dataset.name === name));
  const options = name ? { datasets: [name] } : {};
  const chosen = () => related(all, named, { upstream: options.upstream ? Infinity : 0, downstream: options.downstream ? Infinity : 0 });
  const [summary, result] = [h('p.muted', { role: 'status' }), h('div')];
  const load = loader(result);
  let trying = new AbortController();
  const update = () => {
    const ids = chosen().map(idOf);
    fill(summary, `${count(ids.length, 'dataset')}: ${ids.slice(0, mostListed).join(', ')}`, ids.length > mostListed && ' and more');
    trying.abort();
    load(() => null);
  };
  const choice = (key, text) => h('label.check',
    h('input', { type: 'checkbox', name: key, onchange: ({ target }) => { options[key] = target.checked || undefined; update(); } }), text);
  const dryRun = () => {
    trying.abort();
    trying = new AbortController();
    load(async () => dryRunResult(await api(path`spaces/${space}/dry-runs`, { method: 'POST', body: options, signal: trying.signal })));
  };
  update();
  const element = dialog(`Run ${name ? idOf({ space, name }) : space}`, [
    h('div.stack', choice('upstream', 'With upstream: all that it reads'), choice('downstream', 'With downstream: all that reads it'),
      choice('full_refresh', 'Full refresh: read every source again')),
    summary, h('div.row', button('Dry run', dryRun), none('Counts the rows that would change, and writes nothing.')), result,
  ], 'Run', async () => {
    trying.abort();
    // Each space has a run of its own.
    await startRun(space, options, chosen().some((dataset) => dataset.space !== space) ? () => '#/runs' : (run) => to.run(run.id));
  });
  element.classList.add('wide');
  element.addEventListener('close', () => trying.abort());
}

/** Without a dataset's name, it is for the whole space. */
export const runOptionsButton = (space, name, attributes) => button('More ways to run',
  () => askToRun(space, name).catch(toastError), attributes);
