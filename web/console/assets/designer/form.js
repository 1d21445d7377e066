// The form beside the editor. It is drawn from the draft's tree after every change, and keeps nothing but what is unfolded.
import { h, patch } from '../lib/dom.js';
import { button } from '../ui/controls.js';
import { capital, empty, notice } from '../ui/states.js';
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

  function content() {
    const { draft, dataset, tab } = view;
    if (draft.unreadable) return h('section', notice('warning', 'The form waits for valid YAML', h('p', capital(draft.unreadable))));
    if (draft.behind) return h('section', notice('warning', 'The form waits for the server to read the text'));
    const form = { draft, names: workspace.names, mistakes, opened, test, redraw: render, scope: async () => [] };
    if (tab === 'Space') return spaceSections(form, rootOf(draft), page.project.connections);
    if (dataset !== undefined) return datasetSections(form, dataset, columns);
    return empty('No datasets in this file', 'Start one from a table, a file or another dataset.', button('New dataset', onNewDataset, { style: 'primary', glyph: 'plus' }));
  }

  function render() { patch(element, content()); }

  // After the first click of a double click, another entry's button may be under the pointer.
  element.addEventListener('click', (event) => { if (event.detail > 1 && event.target.closest('button')) event.stopPropagation(); }, { capture: true });

  return {
    element,
    render,
    reset() {
      [columns, mistakes, opened] = [[], new Map(), new Map()];
      element.replaceChildren();
    },
    /** Takes the source's columns, if they are known, and the mistakes in the draft's file. */
    learn(sourceColumns, found) {
      columns = sourceColumns ?? columns;
      mistakes = new Map(view.draft.current ? found.filter(({ line }) => line).map((mistake) => [String(pathAt(view.draft.tree, mistake)), mistake.message]) : []);
      render();
    },
  };
}
