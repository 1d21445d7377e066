// The files of one space, and the drafts of those that have been opened.
import { api, path } from '../lib/api.js';
import { Draft } from './draft.js';
import { Names } from './names.js';
import { Place } from './place.js';
import { pathAt } from './tree.js';

const datasetOrder = ['description', 'label', 'from', 'join', 'where', 'native_where', 'fields', 'distinct', 'steps', 'order_by', 'limit', 'key', 'target', 'checks', '*'];

/** Workspaces outlive their page, so that a look at another page loses nothing. */
const workspaces = new Map();

addEventListener('beforeunload', (event) => {
  if ([...workspaces.values()].some((workspace) => workspace.dirty)) event.preventDefault();
});

export function openWorkspace(space) {
  const name = space.toLowerCase();
  if (!workspaces.get(name)?.dirty) workspaces.set(name, new Workspace(space));
  return workspaces.get(name);
}

export const isSQL = (file) => file.toLowerCase().endsWith('.sql');

export const rootOf = (draft) => new Place(draft, null, null, { order: isSQL(draft.path) ? datasetOrder : ['*', 'datasets'] });

/** The keys of a SQL file's dataset are the root of its tree. */
export const datasetIn = (draft, name) => (isSQL(draft.path) ? rootOf(draft) : rootOf(draft).at('datasets').at(name, { required: true, order: datasetOrder }));

class Workspace {
  /** The files on disk, with the space's own first. */
  files = [];
  drafts = new Map();
  saving = false;
  names = new Names(this);
  onChange = () => {};
  onRefusal = () => {};
  onPickMistake = () => {};

  constructor(space) {
    this.space = space;
    this.base = path`spaces/${space}`;
  }

  get ownPath() { return this.files[0].path; }

  get exists() { return Boolean(this.files[0].revision); }

  get changed() { return [...this.drafts.values()].filter((draft) => draft.dirty); }

  get dirty() { return this.changed.length > 0; }

  /** The files on disk, and the new ones that hold something. */
  get paths() { return [...new Set([...this.files, ...this.changed].map((file) => file.path))]; }

  get unsavedTexts() { return Object.fromEntries(this.changed.map((draft) => [draft.path, draft.text])); }

  datasetsOf(file) {
    const draft = this.drafts.get(file);
    if (isSQL(file)) return this.paths.includes(file) ? [file.split('/').at(-1).slice(0, -'.sql'.length)] : [];
    return draft?.tree ? rootOf(draft).at('datasets').keys : this.files.find((listed) => listed.path === file)?.datasets ?? [];
  }

  /** Returns the name of the dataset that a place in an open file belongs to, or undefined. */
  datasetAt({ file, ...position }) {
    const names = this.datasetsOf(file);
    if (isSQL(file)) return names[0];
    const { tree } = this.drafts.get(file);
    const [key, index] = tree ? pathAt(tree, position) : [];
    return tree?.items?.[key]?.key === 'datasets' ? names[index] : undefined;
  }

  /** Pairs each dataset's name with its file. */
  get datasets() { return this.paths.flatMap((file) => this.datasetsOf(file).map((name) => [name, file])); }

  async #read(file) {
    const { text, revision } = await api(`${this.base}/file?${new URLSearchParams({ path: file })}`).catch((error) => {
      if (!error.refused || error.status !== 404) throw error;
      return { text: '', revision: '' };
    });
    return { text: text.replaceAll('\r', '\n'), revision };
  }

  /** Resolves to a file's draft, once its text has been read as a tree. */
  async open(file) {
    if (!this.drafts.has(file)) {
      const saved = await this.#read(file);
      if (!this.drafts.has(file)) this.drafts.set(file, new Draft(this, file, saved));
    }
    const draft = this.drafts.get(file);
    if (!draft.tree) await draft.settled();
    return draft;
  }

  /** Takes up a list of the files on disk. A draft follows its file if it has no changes, and is otherwise in conflict with it. */
  async sync(listing) {
    this.files = (listing ?? await api(`${this.base}/files`)).files;
    for (const draft of this.drafts.values()) {
      const { saved } = draft;
      const revision = this.files.find((file) => file.path === draft.path)?.revision ?? '';
      const disk = revision === saved.revision ? saved : await this.#read(draft.path);
      if (draft.saved !== saved) continue;
      draft.theirs = null;
      if (disk.revision === saved.revision) continue;
      // The same text is on disk after a save whose reply was lost.
      if (disk.text === draft.text || disk.text === saved.text) draft.saved = disk;
      else if (draft.dirty) draft.theirs = disk;
      else {
        draft.saved = disk;
        draft.replace(disk.text, false);
      }
    }
    this.onChange();
  }

  /** Writes every changed file, and resolves to the paths and to the mistakes that keep edits from coming into force. */
  async save(force) {
    await Promise.all(this.changed.map((draft) => draft.settled()));
    if (!this.dirty) return { paths: [], mistakes: [] };
    const drafts = [...new Set([...(this.exists ? [] : [await this.open(this.ownPath)]), ...this.changed])];
    const files = drafts.map((draft) => ({ path: draft.path, text: draft.text, revision: draft.saved.revision }));
    const { revisions, mistakes } = await api(`${this.base}/files`, { method: 'PUT', body: { files, force } });
    files.forEach(({ path, text }, i) => {
      Object.assign(drafts[i], { saved: { text, revision: revisions[i] }, theirs: null });
      const listed = this.files.find((file) => file.path === path);
      if (listed) listed.revision = revisions[i];
      else this.files.push({ path, revision: revisions[i] });
    });
    return { paths: files.map((file) => file.path), mistakes };
  }

  discard() {
    for (const draft of this.changed) {
      Object.assign(draft, { saved: draft.theirs ?? draft.saved, theirs: null });
      draft.replace(draft.saved.text);
    }
  }
}
