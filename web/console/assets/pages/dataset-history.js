// A dataset's runs, as charts and as a table.
import { api } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clock, duration, number, when } from '../lib/format.js';
import { to } from '../lib/links.js';
import { capital } from '../lib/text.js';
import { barChart } from '../ui/chart.js';
import { empty } from '../ui/states.js';
import { badge, refreshWords, rowKinds, statusLabel } from '../ui/status.js';
import { none, rowCount, table } from '../ui/table.js';

export async function historyPanel(base, signal) {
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
      chart('Rows changed', number, rowKinds.map((kind) => [`is-${kind}`, capital(kind)]),
        (run) => rowKinds.map((kind) => [`is-${kind}`, run[kind]]), (run) => rowKinds.map((kind) => `${number(run[kind])} ${kind}`).join(', '))),
    table(['Run', 'Status', 'Started', 'Refresh', '>Took', '>Inserted', '>Updated', '>Deleted'], runs.map((run) => [
      h('a.name.unbroken', { href: to.run(run.run), 'data-id': `run ${run.run}` }, `Run ${run.run}`), badge(run.status), when(run.started_at),
      run.refresh ? [capital(refreshWords(run.refresh)), run.reason && h('small.clipped', { title: run.reason }, run.reason)] : none(),
      duration(took(run)), ...rowKinds.map((kind) => rowCount(run[kind]))])),
  ];
}
