import { api } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { elapsed, when } from '../lib/format.js';
import { to } from '../lib/links.js';
import { live } from '../lib/live.js';
import { select } from '../ui/controls.js';
import { heading } from '../ui/shell.js';
import { empty } from '../ui/states.js';
import { badge, isActive, statusLabel, triggerLabel } from '../ui/status.js';
import { rowCount, table } from '../ui/table.js';

const row = (run) => [
  h('a.name.unbroken', { href: to.run(run.id), 'data-id': `run ${run.id}` }, `Run ${run.id}`), badge(run.status),
  [h('a.plain', { href: to.space(run.space), 'data-id': `space ${run.id}` }, run.space), run.error && h('small.clipped', { title: run.error }, run.error)],
  when(run.started_at), triggerLabel(run.trigger), elapsed(run), rowCount(run.inserted), rowCount(run.updated), rowCount(run.deleted),
];

export async function runsPage(page) {
  page.title('Runs');
  const queryWith = (changes) => new URLSearchParams(Object.entries({ ...Object.fromEntries(page.query), ...changes }).filter(([, value]) => value));
  const filter = (label, name, options) => select(label, options, page.query.get(name) ?? '', (value) => {
    location.hash = `#/runs?${queryWith({ [name]: value, before: '' })}`;
  });
  const list = h('section.card.runs');
  const [{ spaces }] = await Promise.all([api('spaces', { signal: page.signal }), live(`runs?${queryWith({})}`, page.signal, ({ runs, next }) => {
    const paged = page.query.has('before');
    fill(list, runs.length === 0
      ? empty('No runs', page.query.size ? 'No run fits these filters.' : 'Runs show here as they happen, whether they start from a schedule, the API or the command line.')
      : table(['Run', 'Status', 'Space', 'Started', 'Started by', '>Took', '>Inserted', '>Updated', '>Deleted'], runs.map(row)),
    (next || paged) && h('div.foot.row.end',
      paged && h('a.button.small', { href: `#/runs?${queryWith({ before: '' })}`, 'data-id': 'Newest' }, 'Newest'),
      next && h('a.button.small', { href: `#/runs?${queryWith({ before: runs.at(-1).id })}`, 'data-id': 'Older' }, 'Older')));
    return runs.some((run) => isActive(run.status));
  })]);
  const statuses = ['pending', 'running', 'succeeded', 'failed', 'cancelled'].map((status) => [status, statusLabel(status)]);
  fill(page.root, heading({
    title: 'Runs',
    actions: [filter('Space', 'space', [['', 'Every space'], ...spaces.map(({ name }) => name)]), filter('Status', 'status', [['', 'Any status'], ...statuses])],
  }), list);
}
