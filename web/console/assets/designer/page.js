// The designer: the form and the editor side by side, over the rows and SQL that they give.
import { fill, h, patch } from '../lib/dom.js';
import { remember, to } from '../lib/links.js';
import { live } from '../lib/live.js';
import { repeatable } from '../lib/pointer.js';
import { capital, same } from '../lib/text.js';
import { button, closeDialogs, dialog, iconButton, select } from '../ui/controls.js';
import { runButton } from '../ui/run-button.js';
import { heading } from '../ui/shell.js';
import { notice, toast, toastError } from '../ui/states.js';
import { askForDataset, askToRemove, askToRename } from './datasets.js';
import { fileEditor } from './editor.js';
import { designForm } from './form.js';
import { outputPanes } from './output.js';
import { apply, askAboutConflict, askToDiscard } from './saving.js';
import { datasetIn, isSQL, openWorkspace } from './workspace.js';

function statusOf(workspace) {
  if (workspace.saving) return 'Checking and saving…';
  return workspace.dirty ? 'Unsaved changes' : workspace.exists && 'Saved';
}

function warnings(workspace) {
  const drafts = [...workspace.drafts.values()];
  const outage = drafts.find((draft) => draft.outage)?.outage;
  return [
    outage && notice('warning', capital(outage), h('p', 'Your edits are kept, and go on when it answers.')),
    drafts.filter((draft) => draft.theirs).map((draft) => notice('warning', `${draft.path} has changed on disk since you opened it.`,
      button('Compare', () => askAboutConflict(draft), { style: 'small' }))),
  ];
}

function shortcuts(workspace, view) {
  return (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
    const command = { s: () => apply(workspace), y: () => view.draft.redo(), z: () => (event.shiftKey ? view.draft.redo() : view.draft.undo()) }[event.key.toLowerCase()];
    const inDialog = document.querySelector('dialog[open]');
    if (!command || (inDialog && event.key !== 's')) return;
    event.preventDefault();
    if (!inDialog) command();
  };
}

export async function designerPage(page, space) {
  page.title(`Design ${space}`);
  const workspace = openWorkspace(space);
  /** What is on show. dataset is undefined in a file that has none, and on the tab Space. */
  const view = { draft: null, dataset: undefined, tab: 'Dataset' };
  const [top, formHeader, editorHeader] = [h('div.stack'), h('header.row.spread'), h('header.row')];
  const editor = fileEditor(page.signal);
  const newDataset = () => askForDataset(workspace, view.draft.path, show);
  const form = designForm(page, workspace, view, { test: (step) => output.test(step), onNewDataset: newDataset });
  const output = outputPanes(page, workspace, view, {
    onPick: goToMistake,
    onOutcome({ mistakes, source_columns: columns }) {
      const own = mistakes.filter(({ file }) => file === view.draft.path);
      editor.mark(own);
      form.learn(columns, own);
    },
  });

  let turn = 0;
  /** The dataset last on show, and its position in its file. */
  let last = {};

  async function show(file, dataset, tab = 'Dataset') {
    const own = ++turn;
    const draft = await workspace.open(file);
    if (own !== turn || page.signal.aborted) return;
    Object.assign(view, { draft, tab });
    editor.show(draft);
    turnTo(tab === 'Space' ? undefined : dataset ?? workspace.datasetsOf(file)[0]);
    render();
    draft.settled().then(() => own === turn && editor.reveal(view.dataset === undefined ? 1 : datasetIn(draft, view.dataset).written?.line), () => {});
  }

  const tryToShow = (...what) => show(...what).catch((error) => {
    toastError(error);
    render();
  });

  /** Turns both the form and the editor to a mistake. */
  async function goToMistake(mistake) {
    const { file } = mistake;
    if (!workspace.paths.includes(file)) return toast(`${file} is not in this space`);
    closeDialogs();
    const draft = await workspace.open(file).catch(toastError);
    if (!draft) return;
    const dataset = draft.unreadable ? undefined : workspace.datasetAt(mistake);
    const tab = dataset === undefined && file === workspace.ownPath ? 'Space' : 'Dataset';
    if (draft !== view.draft || (!draft.unreadable && dataset !== view.dataset)) await show(file, dataset, tab);
    form.seek(mistake);
    editor.select(mistake);
  }

  /** Returns the file and the name of a dataset, or else of the first. */
  function find(name) {
    const [dataset, file] = workspace.datasets.find(([known]) => same(known, name ?? '')) ?? workspace.datasets[0] ?? [];
    return [file ?? workspace.ownPath, dataset];
  }

  function turnTo(dataset) {
    view.dataset = dataset;
    remember('dataset', dataset);
    remember('tab', view.tab === 'Space' ? view.tab : '');
    workspace.names.forgetColumns();
    form.reset();
    output.clear();
  }

  function render() {
    if (page.signal.aborted || !view.draft) return;
    const { draft, tab } = view;
    const names = tab === 'Space' ? [] : workspace.datasetsOf(draft.path);
    // A dataset that is renamed in the editor keeps its position.
    const present = names.includes(view.dataset) ? view.dataset : names[last.position] ?? names.at(-1);
    if (present !== view.dataset) turnTo(present);
    if (present !== undefined) last = { dataset: present, position: names.indexOf(present) };
    const { dirty, exists, saving } = workspace;
    const datasets = workspace.datasets.map(([name]) => name);
    patch(top, heading({
      crumbs: [['Spaces', '#/'], ...(exists ? [[space, to.space(space)]] : [])], title: `Design ${space}`,
      beside: [
        datasets.length > 0 && select('Dataset', view.dataset === undefined ? [['', 'Datasets…'], ...datasets] : datasets, view.dataset ?? '', (name) => tryToShow(...find(name))),
        button('New dataset', newDataset, { glyph: 'plus' })],
      actions: [
        h('span.muted', { role: 'status' }, statusOf(workspace)),
        iconButton('rolled_back', 'Undo', () => draft.undo(), { disabled: !draft.canUndo, ...repeatable }),
        iconButton('rolled_back', 'Redo', () => draft.redo(), { disabled: !draft.canRedo, class: 'quiet mirrored', ...repeatable }),
        button('Discard', () => askToDiscard(workspace), { disabled: !dirty || saving }),
        button('Apply', () => apply(workspace), { style: 'primary', disabled: !dirty || saving }),
        runButton(space, { style: '', disabled: dirty || !exists, title: dirty ? 'Apply your changes first' : null }),
      ],
    }), warnings(workspace));
    const tabButton = (name, words, pick) => h('button', { type: 'button', role: 'tab', 'aria-selected': name === tab, onclick: pick }, words);
    patch(formHeader,
      h('div.tabs', { role: 'tablist' },
        tabButton('Dataset', 'Dataset', () => tryToShow(...find(last.dataset))),
        tabButton('Space', 'Schedule and space', () => tryToShow(workspace.ownPath, undefined, 'Space'))),
      view.dataset !== undefined && !isSQL(draft.path) && !draft.unreadable && h('div.row',
        button('Rename', () => askToRename(workspace, view, show), { style: 'small' }),
        button('Remove', () => askToRemove(view), { style: 'small' })));
    const paths = [...new Set([...workspace.paths, draft.path])];
    patch(editorHeader, h('h2', isSQL(draft.path) ? 'Query' : 'YAML'),
      select('File', paths.map((file) => [file, workspace.drafts.get(file)?.dirty ? `${file} (unsaved)` : file]), draft.path, (file) => tryToShow(file)));
    form.update();
    output.refresh();
  }

  let listed;
  await Promise.all([workspace.names.load(page.signal), live(`${workspace.base}/files`, page.signal, (listing) => {
    listed = workspace.sync(listing).catch(() => {});
  })]);
  await listed;
  page.signal.throwIfAborted();
  // Several changes in one go are drawn once.
  let due = false;
  workspace.onChange = () => {
    if (!due) queueMicrotask(() => { due = false; render(); });
    due = true;
  };
  workspace.onPickMistake = goToMistake;
  workspace.onRefusal = (error, edits) => dialog(edits > 1 ? `Your last ${edits} edits were not made` : 'That edit was not made', h('p', capital(error.message)), 'Close');
  await (page.query.get('tab') === 'Space' ? show(workspace.ownPath, undefined, 'Space') : show(...find(page.query.get('dataset'))));
  page.signal.throwIfAborted();
  page.root.classList.add('designer');
  fill(page.root, top,
    h('div.inputs', h('section.card.pane', formHeader, form.element), h('section.card.pane', editorHeader, editor.element)), output.element);
  addEventListener('keydown', shortcuts(workspace, view), { signal: page.signal });
  if (page.query.has('new')) {
    remember('new', '');
    newDataset();
  }
}
