// How runs are put into words: their status, what starts them, and what they do to a table.
import { h } from '../lib/dom.js';
import { when } from '../lib/format.js';
import { capital, same } from '../lib/text.js';
import { icon } from './icons.js';
import { none } from './table.js';

const triggers = { cli: 'Command line', api: 'Console or API', schedule: 'Schedule', upstream: 'Upstream run', undo: 'Undo' };

export const rowKinds = ['inserted', 'updated', 'deleted'];

export const isActive = (status) => status === 'pending' || status === 'running';

export const statusLabel = (status) => capital(status.replace('_', ' '));

/** A status has a shape and a word as well as its colour. */
export const badge = (status) => h(`span.badge.is-${status}`, icon(status), statusLabel(status));

export const triggerLabel = (trigger) => triggers[trigger] ?? trigger ?? '';

export const refreshWords = (refresh) => (refresh === 'changes' ? 'from changes' : refresh);

export function nextRun(space) {
  if (space.next_run) return when(space.next_run);
  return none(same(space.schedule, 'upstream') ? 'After its sources' : 'Not scheduled');
}
