// Keeps a page up to date while it is on screen, and knows when it is not.
import { api } from './api.js';
import { released } from './pointer.js';

/** After so many milliseconds without an answer, what is on screen counts as out of date. */
const patience = 8000;

/** Holds { since, reason } for each answer on screen that could not be read again. */
const stale = new Set();

export const staleness = { onChange() {} };

function setStale(entry, reason) {
  entry.reason = reason;
  if (reason) stale.add(entry);
  else if (!stale.delete(entry)) return;
  staleness.onChange([...stale][0]);
}

/** Ends early when the tab comes back into view. */
function pause(ms) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    document.addEventListener('visibilitychange', wake);
  });
}

/**
 * Renders an answer now, and again when it changes. Only the first failure is the caller's.
 * render returns true while things move, which quickens the pace, and 'done' when nothing more can change.
 */
export async function live(where, signal, render) {
  const entry = {};
  let last = '';
  let pace;
  const look = async (limit) => {
    const answer = await api(where, { signal: limit });
    const text = JSON.stringify(answer);
    await released();
    signal.throwIfAborted();
    // A timer's tick is not worth the text that someone has selected.
    if (text !== last || (pace === true && getSelection().isCollapsed)) pace = render(answer);
    [last, entry.since] = [text, Date.now()];
    return answer;
  };
  const first = await look(signal);
  signal.addEventListener('abort', () => setStale(entry));
  (async () => {
    while (pace !== 'done' && !signal.aborted) {
      await pause(pace || entry.reason ? 700 : 3000);
      if (document.hidden || signal.aborted) continue;
      const slow = 'The server is slow to answer.';
      const timer = setTimeout(() => signal.aborted || setStale(entry, slow), patience);
      const error = await look(AbortSignal.any([signal, AbortSignal.timeout(4 * patience)])).then(() => null, (error) => error);
      clearTimeout(timer);
      setStale(entry, !signal.aborted && (error?.name === 'TimeoutError' ? slow : error?.message));
    }
  })();
  return first;
}

export function debounce(ms, action) {
  let timer;
  return (...args) => {
    clearTimeout(timer);
    timer = setTimeout(action, ms, ...args);
  };
}
