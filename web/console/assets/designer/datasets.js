// The dialogs that add, rename and remove a dataset.
import { h } from '../lib/dom.js';
import { checkFileName, same } from '../lib/text.js';
import { dialog, labelled, select } from '../ui/controls.js';
import { kindTitles, placeholders, suggestSources } from './source.js';
import { suggesting } from './suggest.js';
import { map, text } from './tree.js';
import { datasetIn, isSQL, rootOf } from './workspace.js';

function checkName(workspace, name) {
  if (!name || name.includes('.')) throw new Error('A dataset needs a name without a dot.');
  if (workspace.datasets.some(([taken]) => same(taken, name))) throw new Error(`The space already has a dataset “${name}”.`);
}

/** onAdded is given the dataset's file and name. */
export function askForDataset(workspace, current, onAdded) {
  const { names } = workspace;
  const name = h('input', { name: 'dataset', required: true, autocomplete: 'off' });
  const source = h('input.grow', {
    name: 'source', 'aria-label': 'Source', required: true, placeholder: placeholders.name, autocomplete: 'off',
    ...suggesting((typed) => suggestSources(names, kind.value)(typed)),
  });
  const kind = select('Kind of source', Object.entries(kindTitles), 'name', (picked) => {
    Object.assign(source, { placeholder: placeholders[picked] ?? '', disabled: !(picked in placeholders) });
  });
  const yamlFiles = workspace.paths.filter((path) => !isSQL(path));
  const file = select('File', [...yamlFiles, ['.yaml', 'A new YAML file'], ['.sql', 'A new SQL file, to write as a query']],
    yamlFiles.includes(current) ? current : workspace.ownPath, () => {});

  async function create() {
    const [dataset, from] = [name.value.trim(), source.disabled ? '' : source.value.trim()];
    checkName(workspace, dataset);
    const isNew = file.value.startsWith('.');
    if (isNew) checkFileName(dataset);
    if (file.value === '.sql' && !['name', 'table', 'dataset', 'sql'].includes(kind.value)) throw new Error('A SQL file starts from a table, a dataset or a query.');
    const draft = await workspace.open(isNew ? `${workspace.ownPath.replace(/\.[^.]+$/, '')}/${dataset}${file.value}` : file.value);
    if (draft.unreadable) throw new Error(`Mend ${draft.path} first: ${draft.unreadable}`);
    if (isSQL(draft.path)) draft.replace(kind.value === 'sql' ? `${from}\n` : `select *\nfrom ${from}\n`);
    else {
      const value = kind.value === 'name' ? text(from) : map({ [kind.value]: text(from) }, kind.value === 'sql');
      draft.change(() => datasetIn(draft, dataset).set(map({ from: value }, true)));
    }
    await onAdded(draft.path, dataset);
  }
  dialog('New dataset', [labelled('Name', name, 'Its table gets this name too.'), labelled('Start from', h('div.row', kind, source)), labelled('Keep it in', file)], 'Create', create);
}

export function askToRename(workspace, { draft, dataset }, onRenamed) {
  const name = h('input', { name: 'dataset', required: true, value: dataset, autocomplete: 'off' });
  dialog(`Rename ${dataset}`, labelled('Name', name, 'The next run renames its table. Change the datasets that read it yourself.'), 'Rename', async () => {
    const renamed = name.value.trim();
    if (renamed === dataset) return;
    checkName(workspace, renamed);
    // After a rename that has not run yet, the table still has the name in was.
    const { awaits_rename: waits } = await workspace.names.stored(datasetIn(draft, dataset), dataset);
    const named = !waits && workspace.files.some((file) => file.datasets?.includes(dataset));
    draft.change(() => {
      const was = datasetIn(draft, dataset).at('was');
      if (named) was.set(text(dataset));
      else if (was.text === renamed) was.clear();
      datasetIn(draft, dataset).rename(renamed);
    });
    return onRenamed(draft.path, renamed);
  });
}

export function askToRemove({ draft, dataset }) {
  dialog(`Remove ${dataset}?`, h('p', 'Its table stays in the warehouse until it is pruned.'), 'Remove',
    () => draft.change(() => rootOf(draft).at('datasets').at(dataset).remove()));
}
