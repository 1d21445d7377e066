// Starts a run and goes to its page.
import { api, path } from '../lib/api.js';
import { patch } from '../lib/dom.js';
import { to } from '../lib/links.js';
import { button, dialog } from './controls.js';
import { icon } from './icons.js';
import { failure, toast } from './states.js';

/** The starts that are under way. Buttons show them even if their page is drawn anew. */
const starting = new Set();

const idOf = (space, options) => `quern.start ${JSON.stringify([space, options])}`;

const face = (id, text) => (starting.has(id) ? [icon('running'), 'Starting…'] : [icon('play'), text]);

function setStarting(id, busy) {
  if (busy) starting.add(id);
  else starting.delete(id);
  for (const element of document.querySelectorAll(`[data-start="${CSS.escape(id)}"]`)) patch(element, face(id, element.dataset.text)).ariaBusy = busy;
}

/**
 * Resolves to the run. Its Idempotency-Key is kept, through a reload too, until a reply names the run.
 * However often a lost reply makes someone try again, there is one run.
 */
async function post(space, options) {
  const id = idOf(space, options);
  const earlier = sessionStorage.getItem(id);
  const key = earlier ?? crypto.getRandomValues(new Uint32Array(4)).join('-');
  sessionStorage.setItem(id, key);
  try {
    const run = await api(path`spaces/${space}/runs`, { method: 'POST', body: options, headers: { 'Idempotency-Key': key } });
    sessionStorage.removeItem(id);
    if (earlier && run.finished_at) toast('The earlier try had started this run');
    return run;
  } catch (error) {
    // Only the server's own refusal proves that nothing ran, and an outage says nothing of an earlier try.
    error.inDoubt = !error.refused || (Boolean(earlier) && error.status >= 500);
    if (!error.inDoubt && !earlier) sessionStorage.removeItem(id);
    throw error;
  }
}

/** destination gives the address to go to, unless the user has gone to another page in the meantime. */
export async function startRun(space, options, destination = (run) => to.run(run.id)) {
  const id = idOf(space, options);
  if (starting.has(id)) return;
  const page = document.querySelector('#page > *');
  const start = async () => {
    setStarting(id, true);
    const run = await post(space, options).finally(() => setStarting(id, false));
    if (page.isConnected) location.hash = destination(run);
    else toast(`Run ${run.id} of ${run.space} has started`);
  };
  await start().catch((error) => {
    if (!error.inDoubt) dialog(`The run of ${space} did not start`, failure(error), 'Close');
    else dialog(`The run of ${space} may have started`, [failure(error), 'It is safe to try again. If the run did start, that opens it and starts no other.'], 'Try again', start);
  });
}

export function runButton(space, { text = 'Run', options = {}, ...attributes } = {}) {
  const id = idOf(space, options);
  return patch(button(text, () => startRun(space, options),
    { style: 'primary', 'data-start': id, 'data-text': text, 'aria-busy': starting.has(id), ...attributes }), face(id, text));
}
