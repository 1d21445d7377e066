// What the unsaved text gives: its mistakes, rows and SQL.
import { api } from '../lib/api.js';
import { fill, h, patch } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { debounce } from '../lib/live.js';
import { dialectSwitch, sqlBlock } from '../ui/code.js';
import { button, dialog, labelled, select } from '../ui/controls.js';
import { mistakeList, notice } from '../ui/states.js';
import { rowGrid } from '../ui/table.js';
import { datasetIn } from './workspace.js';

const retryMs = 2000;

/** view is the page's {draft, dataset}. */
export function outputPanes(page, workspace, view, { onOutcome, onPick }) {
  const question = { dialect: '', step: null, sample: '' };
  const [problems, controls, rows, sql] = [h('div.problems'), h('div.row'), h('div.body'), h('div.body')];
  const summary = h('span.muted', { role: 'status' });
  const element = h('div.outputs', problems,
    h('section.card.pane.preview', h('header.row.spread', h('div.row', h('h2', 'Preview'), summary), controls), rows),
    h('section.card.pane', h('header.row.spread', h('h2', 'SQL'), dialectSwitch(page.project, '', (dialect) => change({ dialect }))), sql));
  let asking = new AbortController();
  let asked = '';

  function askForSample() {
    const text = h('textarea.mono', { rows: 8, value: question.sample, placeholder: 'id,price\n1,9.50\n2,0', spellcheck: 'false' });
    dialog('Sample rows', labelled('CSV with a header, or JSON', text, 'These rows stand in for the source in the preview. Leave it empty for the real rows.'),
      'Use these rows', () => change({ sample: text.value }));
  }

  function renderControls() {
    const steps = view.dataset === undefined || !view.draft.tree ? [] : datasetIn(view.draft, view.dataset).at('steps').items;
    const stages = steps.map((_, i) => [String(i + 1), `After step ${i + 1}`]);
    if (question.step > stages.length) question.step = null;
    patch(controls,
      select('Stage', [['', 'Result'], ['0', 'Source'], ...stages], String(question.step ?? ''), (step) => change({ step: step === '' ? null : Number(step) })),
      button('Sample rows', askForSample, { style: 'small', 'aria-pressed': Boolean(question.sample.trim()) }));
  }

  function show(outcome) {
    const { mistakes, preview } = outcome;
    fill(problems, outcome.error && notice('warning', 'There is no preview just now', h('p', outcome.error.message)),
      mistakes.length > 0 && notice('failed', count(mistakes.length, 'mistake'), mistakeList(mistakes, onPick)),
      outcome.needs_fetch && notice('note', 'The text names a URL that no saved file does. It is called only when you say so.',
        button('Fetch and preview', () => ask(true), { style: 'small' })));
    // The last good rows and SQL stay, dimmed, while the text is between two good states.
    rows.classList.toggle('stale', !preview);
    sql.classList.toggle('stale', !outcome.sql);
    if (outcome.sql) fill(sql, sqlBlock(outcome.sql));
    if (preview) fill(rows, rowGrid(preview.columns, preview.rows));
    fill(summary, preview && [preview.more && 'first ', count(preview.rows.length, 'row'), question.sample.trim() && ' from the sample',
      preview.errors > 0 && `, ${count(preview.errors, 'record error')}`]);
    onOutcome(outcome);
  }

  async function ask(fetch = false) {
    if (page.signal.aborted) return;
    const body = { ...question, files: workspace.unsavedTexts, dataset: view.dataset ?? '', fetch };
    const id = JSON.stringify([body, [...workspace.drafts.values()].map(({ saved }) => saved.revision)]);
    if (id === asked) return;
    asked = id;
    asking.abort();
    asking = new AbortController();
    const signal = AbortSignal.any([asking.signal, page.signal]);
    element.ariaBusy = true;
    const outcome = await api(`${workspace.base}/draft/preview`, { method: 'POST', body, signal }).catch((error) => ({ error, mistakes: [] }));
    if (signal.aborted) return;
    element.ariaBusy = false;
    show(outcome);
    if (outcome.error && !(outcome.error.refused && outcome.error.status < 500)) {
      asked = '';
      setTimeout(askSoon, retryMs);
    }
  }

  function change(part) {
    Object.assign(question, part);
    renderControls();
    return ask();
  }

  const askSoon = debounce(250, () => ask());
  return {
    element,
    test: (step) => change({ step }),
    refresh() {
      renderControls();
      askSoon();
    },
    clear() {
      Object.assign(question, { step: null, sample: '' });
      asked = '';
      asking.abort();
      fill(summary);
      fill(problems);
      fill(rows, h('p.padded.muted', 'The dataset’s first rows show here as you type.'));
      fill(sql, h('p.padded.muted', 'The dataset’s SQL shows here as you type.'));
    },
  };
}
