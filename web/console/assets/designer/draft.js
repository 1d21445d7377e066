// The unsaved text of one file. The editor's document is the only truth, and its history is the only undo.
//
// The form shows the tree of an earlier text, the base. Its edits change that tree at once and then wait in line for the server,
// which makes each in the base. What the server changed is moved past whatever has been typed since, and goes into the document.
import { ChangeSet, diff, isolateHistory, redo, redoDepth, Transaction, undo, undoDepth } from '../codemirror/codemirror.js';
import { api } from '../lib/api.js';
import { editorState } from './editor.js';
import { edited } from './tree.js';

const retryMs = 1000;
const patienceMs = 20e3;
const treesKept = 30;

export const changesBetween = (before, after) => ChangeSet.of(
  diff(before, after, { timeout: 200 }).map(({ fromA, toA, fromB, toB }) => ({ from: fromA, to: toA, insert: after.slice(fromB, toB) })), before.length);

export class Draft {
  /** The base's tree with every waiting edit made, or null before the first reading. */
  tree = null;
  /** Why the text cannot be shown as a form, or ''. */
  unreadable = '';
  /** Why the server could not be asked, or ''. */
  outage = '';
  /** The file on disk, if that has changed since the draft began. */
  theirs = null;
  onTransaction = () => {};

  #base;
  /** The changes from the base to the document. */
  #typed;
  #needsReading = true;
  /** Batches of edits, each with the tree that it starts from and, once it is sent, the text. */
  #waiting = [];
  #latest = null;
  /** The trees of recent texts, with which the form follows an undo at once. */
  #trees = new Map();
  #working = false;
  #watchers = [];

  /** saved is the file's text and revision. */
  constructor(workspace, path, saved) {
    Object.assign(this, { workspace, path, saved, text: saved.text, state: editorState(this, path, saved.text) });
    this.#base = { text: saved.text, tree: null };
    this.#typed = ChangeSet.empty(saved.text.length);
    this.#work();
  }

  get dirty() { return this.#waiting.length > 0 || this.text !== this.saved.text; }

  /** True when the tree is that of the text. */
  get current() { return !this.#working && !this.unreadable; }

  /** True while the text has changed, and the server cannot be asked for its tree. */
  get behind() { return Boolean(this.outage) && this.#needsReading; }

  get canUndo() { return this.#waiting.length > 0 || undoDepth(this.state) > 0; }

  get canRedo() { return this.#waiting.length === 0 && redoDepth(this.state) > 0; }

  /** Takes a transaction from the editor, or from undo. */
  dispatch = (transaction) => {
    this.#accept(transaction);
    if (!transaction.docChanged) return;
    this.#typed = this.#typed.compose(transaction.changes);
    this.#needsReading = true;
    this.#latest = null;
    this.#work();
  };

  #accept(transaction) {
    this.state = transaction.state;
    if (transaction.docChanged) this.text = this.state.doc.toString();
    this.onTransaction(transaction);
  }

  /**
   * Runs make, whose edits are one step for undo. Calls in a row with the same box replace each other, so that only
   * the box's last text counts: clearing it and typing again changes nothing else in the file.
   */
  change(make, box) {
    const amended = box && this.#latest?.box === box ? this.#latest : null;
    if (amended && !amended.sent) this.#waiting.pop();
    this.#latest = { box, start: amended?.start ?? { tree: this.tree }, before: amended && !amended.sent ? amended.before : this.tree, edits: [] };
    this.#waiting.push(this.#latest);
    this.tree = this.#latest.start.tree;
    make();
    this.#work();
  }

  /** Is for places to call, during change. */
  edit(edit) {
    this.#latest.edits.push(edit);
    this.tree = edited(this.tree, edit);
  }

  /** An edit that the server has not made yet is simply taken back. */
  undo() {
    if (this.#waiting.length === 0) return undo(this);
    this.tree = this.#waiting.pop().before;
    this.#latest = null;
    this.workspace.onChange();
  }

  redo() { if (this.canRedo) redo(this); }

  /** Puts another text in the document, as a step that can be undone unless it says otherwise. */
  replace(text, undoable = true) {
    this.#dropWaiting();
    this.dispatch(this.state.update({
      changes: changesBetween(this.text, text), annotations: [isolateHistory.of('full'), Transaction.addToHistory.of(undoable)],
    }));
    this.workspace.onChange();
  }

  /** Resolves once every edit is in the text. It fails if the server cannot be asked, or refuses one. */
  settled() {
    return this.#working ? new Promise((resolve, reject) => { this.#watchers.push({ resolve, reject }); }) : Promise.resolve();
  }

  #dropWaiting() {
    this.#waiting = [];
    this.#latest = null;
    this.tree = this.#base.tree;
  }

  #setBase({ text, tree }) {
    this.#base = { text, tree };
    this.#trees.set(text, tree);
    if (this.#trees.size > treesKept) this.#trees.delete(this.#trees.keys().next().value);
  }

  async #work() {
    const idle = !this.#working;
    this.#working = true;
    this.workspace.onChange();
    if (!idle) return;
    while (this.#waiting.length > 0 || this.#needsReading) {
      try {
        await (this.#waiting.length > 0 ? this.#sendEdits() : this.#read());
        this.outage = '';
      } catch (error) {
        this.outage = error.message;
        for (const { reject } of this.#watchers.splice(0)) reject(error);
        this.workspace.onChange();
        await new Promise((resolve) => { setTimeout(resolve, retryMs); });
      }
    }
    this.#working = false;
    this.outage = '';
    for (const { resolve } of this.#watchers.splice(0)) resolve();
    this.workspace.onChange();
  }

  /** Resolves to the server's answer, or to its refusal. The call changes nothing there, so it may be repeated. */
  #ask(text, edits) {
    return api(`${this.workspace.base}/draft/edit`, { method: 'POST', body: { path: this.path, text, edits }, signal: AbortSignal.timeout(patienceMs) })
      .catch((error) => {
        if (!error.refused || ![400, 413, 422].includes(error.status)) throw error;
        return { refusal: error };
      });
  }

  async #sendEdits() {
    const [batch] = this.#waiting;
    const { start } = batch;
    start.text ??= this.#base.text;
    batch.sent = true;
    const answer = await this.#ask(start.text, batch.edits);
    if (this.#waiting[0] !== batch) return;
    if (answer.refusal) {
      // The later edits were made to a tree that will now never be.
      this.workspace.onRefusal(answer.refusal, this.#waiting.length);
      this.#dropWaiting();
      for (const { reject } of this.#watchers.splice(0)) reject(answer.refusal);
      return;
    }
    const changes = changesBetween(this.#base.text, answer.text);
    this.#accept(this.state.update({
      changes: changes.map(this.#typed),
      // CodeMirror always joins a composition to the step before.
      ...(start.inHistory ? { userEvent: 'input.type.compose' } : { annotations: isolateHistory.of('before'), userEvent: 'form' }),
    }));
    start.inHistory ||= !changes.empty;
    this.#typed = this.#typed.map(changes, true);
    if (this.#base.text !== start.text) this.#trees.delete(this.#base.text);
    this.#setBase(answer);
    this.#waiting.shift();
    if (this.#waiting.length === 0) this.tree = answer.tree;
  }

  async #read() {
    const { text } = this;
    const answer = this.#trees.has(text) ? { tree: this.#trees.get(text) } : await this.#ask(text);
    // Edits that came meanwhile were made to the old tree, and go first.
    if (this.#waiting.length > 0 || text !== this.text) return;
    this.#needsReading = false;
    this.unreadable = answer.refusal?.message ?? '';
    if (answer.refusal) return;
    this.#setBase({ text, tree: answer.tree });
    this.#typed = ChangeSet.empty(text.length);
    this.#latest = null;
    this.tree = answer.tree;
  }
}
