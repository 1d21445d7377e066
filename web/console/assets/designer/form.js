// The form beside the editor. It is drawn from the draft's tree after every change, and keeps nothing but what is unfolded.
import { h, patch } from '../lib/dom.js';
import { debounce } from '../lib/live.js';
import { capital } from '../lib/text.js';
import { button } from '../ui/controls.js';
import { empty, notice } from '../ui/states.js';
import { section } from './controls.js';
import { fieldsSection } from './fields.js';
import { beforeSteps, sourcesOf } from './names.js';
import { spaceSections } from './schedule.js';
import { objectAt } from './schema.js';
import { settings } from './settings.js';
import { sourceSection } from './source.js';
import { stepList } from './steps.js';
import { checksSection, targetSection } from './target.js';
import { pathAt } from './tree.js';
import { datasetIn, rootOf } from './workspace.js';

const sectionKeys = ['from', 'join', 'where', 'fields', 'steps', 'key', 'target', 'checks'];

const slowMs = 80;
const pauseMs = 400;

const controls = '.mono:enabled, select:not(.menu):enabled';

/** Goes to the first new box, and for choice one of a new card: adding a join also gives the first source a box for its alias. */
function focusAdded(added) {
  const first = ['.part .mono', '.mono', 'select'].map((kind) => added.find((control) => control.matches(kind))).find(Boolean);
  first?.focus();
  first?.select?.();
  first?.closest('.part')?.scrollIntoView({ block: 'nearest' });
}

/** Says why a draft has no form just now, or is ''. */
function waitOf(draft) {
  if (draft.behind) return 'The form waits for the server to read the text';
  return draft.unreadable && 'The form waits for valid YAML';
}

function datasetSections(form, name, columns) {
  const dataset = datasetIn(form.draft, name);
  const { names } = form;
  const scopeAfter = (steps) => names.columnsAfter(beforeSteps(dataset), steps);
  const atSource = { ...form, qualified: true, scope: () => names.sourceColumns(sourcesOf(dataset)) };
  const atEnd = { ...form, scope: () => scopeAfter(dataset.at('steps').items) };
  return [
    sourceSection(atSource, dataset), fieldsSection(atSource, dataset, columns),
    section('Steps', null, stepList({ ...form, scopeAfter }, dataset.at('steps'), true)),
    targetSection(atEnd, dataset, name), checksSection(atEnd, dataset),
    section('Other settings', null, settings(atEnd, dataset, objectAt(names.schema, ['datasets', '']), { shown: ['description'], skip: sectionKeys })),
  ];
}

/** view is the page's {draft, dataset, tab}. */
export function designForm(page, workspace, view, { test, onNewDataset }) {
  const element = h('div.form.scroll');
  let columns = [];
  let mistakes = new Map();
  let opened = new Map();
  /** The columns of the dataset's table, once the server has told them. */
  let stored = { columns: [] };
  /** The message of a mistake to scroll to, once its control is marked. */
  let sought = '';

  function content() {
    const { draft, dataset, tab } = view;
    if (waitOf(draft)) return h('section', notice('warning', waitOf(draft), h('p', capital(draft.unreadable))));
    const form = {
      draft, names: workspace.names, connections: page.project.connections, stored: () => stored.columns, mistakes, opened, test, redraw: draw, scope: async () => [],
    };
    if (tab === 'Space') return spaceSections(form, rootOf(draft));
    if (dataset !== undefined) return datasetSections(form, dataset, columns);
    return empty('No datasets in this file', 'Start one from a table, a file or another dataset.', button('New dataset', onNewDataset, { style: 'primary', glyph: 'plus' }));
  }

  let drawn = {};

  function draw() {
    const start = performance.now();
    const adder = element.querySelector('[data-adds]:focus');
    const before = adder && new Set(element.querySelectorAll(controls));
    patch(element, content());
    if (adder) focusAdded([...element.querySelectorAll(controls)].filter((control) => !before.has(control)));
    drawn = { tree: view.draft.tree, waits: waitOf(view.draft), slow: performance.now() - start > slowMs };
  }

  const drawSoon = debounce(pauseMs, draw);

  /** A box already shows what is typed in it, so a form of hundreds of fields waits for a pause. */
  function render() {
    if (drawn.slow && element.querySelector('.mono:focus')) drawSoon();
    else draw();
  }

  function scrollToSought() {
    const marked = [...element.querySelectorAll('[aria-invalid=true]')];
    const control = sought && (marked.find(({ title }) => title === sought) ?? marked[0]);
    if (!control) return;
    element.scrollTop += control.getBoundingClientRect().top - element.getBoundingClientRect().top - element.clientHeight / 2;
    sought = '';
  }


  return {
    element,
    update() { if (drawn.tree !== view.draft.tree || drawn.waits !== waitOf(view.draft)) render(); },
    reset() {
      [columns, mistakes, opened, drawn, stored, sought] = [[], new Map(), new Map(), {}, { columns: [] }, ''];
      element.replaceChildren();
      const own = stored;
      if (view.dataset !== undefined) workspace.names.stored(datasetIn(view.draft, view.dataset), view.dataset).then((found) => Object.assign(own, found));
    },
    /** Scrolls to a mistake's control, now or once the mistakes have been learnt. */
    seek({ message }) {
      sought = message;
      scrollToSought();
    },
    /** Takes the source's columns, if they are known, and the mistakes in the draft's file. */
    learn(sourceColumns, found) {
      columns = sourceColumns ?? columns;
      mistakes = new Map(view.draft.current ? found.filter(({ line }) => line).map((mistake) => [String(pathAt(view.draft.tree, mistake)), mistake.message]) : []);
      render();
      scrollToSought();
      sought = '';
    },
  };
}
