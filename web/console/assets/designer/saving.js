// Apply and Discard, and what they ask.
import { h } from '../lib/dom.js';
import { capital } from '../lib/text.js';
import { dialog } from '../ui/controls.js';
import { failure, mistakeList, notice, toast } from '../ui/states.js';
import { changesBetween } from './draft.js';
import { comparison } from './editor.js';

/** Returns the text with both sides' changes, or undefined if they touch the same line. */
function combined(base, mine, theirs) {
  const [own, other] = [changesBetween(base, mine), changesBetween(base, theirs)];
  let clash = false;
  own.iterChangedRanges((from, to) => {
    const lineEnd = base.indexOf('\n', Math.max(from, to - 1));
    clash ||= other.touchesRange(from && base.lastIndexOf('\n', from - 1) + 1, lineEnd < 0 ? base.length : lineEnd);
  });
  if (clash) return undefined;
  let [result, at] = ['', 0];
  other.map(own).iterChanges((from, to, _from, _to, inserted) => {
    result += mine.slice(at, from) + inserted;
    at = to;
  });
  return result + mine.slice(at);
}

export async function askAboutConflict(draft) {
  await draft.settled().catch(() => {});
  const { theirs } = draft;
  if (!theirs) return;
  const both = combined(draft.saved.text, draft.text, theirs.text);
  const ways = [
    ...(both === undefined ? [] : [['Keep the changes of both', both]]),
    ['Keep my version, and drop the other changes', draft.text], ['Take the version on disk, and drop my changes', theirs.text],
  ];
  const picks = ways.map((_, i) => h('input', { type: 'radio', name: 'way', required: true, checked: i === 0 && both !== undefined }));
  dialog(`${draft.path} has ${theirs.revision ? 'changed' : 'been deleted'} since you opened it`, [
    h('p', 'Nothing was saved. Red lines are only in the file on disk, and green lines only in your version.'),
    h('div', comparison(draft.path, theirs.text, draft.text)),
    h('div.stack.tight', ways.map(([words], i) => h('label.check', picks[i], words))),
  ], 'Continue', () => {
    Object.assign(draft, { saved: theirs, theirs: null });
    const [, text] = ways[picks.findIndex((pick) => pick.checked)];
    if (text === draft.text) draft.workspace.onChange();
    else draft.replace(text);
  });
}

function tellSaved({ paths, mistakes }, forced) {
  const own = mistakes.filter(({ file }) => paths.includes(file));
  if (own.length > 0) dialog('Saved, but not in force', notice('warning', 'These keep the server from using the file. Mend them before it restarts.', mistakeList(own)), 'Close');
  else if (paths.length > 0) toast(`Saved ${paths.join(', ')}${forced ? ', without a clean check' : ''}`);
}

async function explain(workspace, error) {
  if (error.status === 424) {
    return dialog('Save all the same?', notice('warning', capital(error.message), mistakeList(error.mistakes)), 'Save anyway', () => { apply(workspace, true); });
  }
  if (error.refused && error.status !== 409) return dialog('Nothing was saved', failure(error, null, workspace.onPickMistake), 'Close');
  // The files on disk show whether someone else has written, or a save whose reply was lost.
  const known = await workspace.sync().then(() => true, () => false);
  const conflict = workspace.changed.find((draft) => draft.theirs);
  if (conflict) return askAboutConflict(conflict);
  if (known && !workspace.dirty) return toast('Saved');
  dialog('Your changes are not saved yet', notice('failed', capital(error.message), h('p', 'They are still here. Apply them again when the server answers.')), 'Close');
}

export async function apply(workspace, force = false) {
  if (workspace.saving || !workspace.dirty) return;
  workspace.saving = true;
  workspace.onChange();
  try {
    tellSaved(await workspace.save(force), force);
  } catch (error) {
    await explain(workspace, error);
  }
  workspace.saving = false;
  workspace.onChange();
}

export function askToDiscard(workspace) {
  dialog('Discard your changes?', h('p', `${workspace.changed.map(({ path }) => path).join(', ')} will be as on disk. Undo can bring the changes back while this page is open.`),
    'Discard changes', () => workspace.discard());
}
