// A place in a draft's tree, which need not exist yet. It holds no value of its own,
// so a control that was drawn earlier still acts on the document as it is now.
import { isBlank, list, map } from './tree.js';

export class Place {
  #found = {};

  /**
   * step is a key, or the position of an item. The options are:
   * - required: the place stays when it is blank, as any item does. Otherwise it goes.
   * - emptied: is called in place of either, when the last item has gone.
   * - longForm: gives what a lone text stands for. That is written once something inside it changes.
   * - order: lists keys in the order of the file, with * for the others.
   */
  constructor(draft, parent, step, options = {}) {
    Object.assign(this, { draft, parent, step, required: typeof step !== 'string', ...options });
  }

  at(step, options) { return new Place(this.draft, this, step, options); }

  with(options) { return new Place(this.draft, this.parent, this.step, { ...this, ...options }); }

  get id() { return this.parent ? `${this.parent.id}/${this.step}` : ''; }

  /** Looks the place up, once for each version of the tree. */
  get #here() {
    const { parent, step, draft: { tree } } = this;
    if (this.#found.tree !== tree) {
      const items = parent?.node?.items ?? [];
      const index = typeof step === 'number' ? step : items.findIndex((item) => item.key === step);
      const written = parent ? items[index] : tree;
      this.#found = { tree, index, written, node: this.longForm && written?.text ? this.longForm(written.text) : written };
    }
    return this.#found;
  }

  get path() { return this.parent ? [...this.parent.path, this.#here.index] : []; }

  /** The node as it is written, or undefined. */
  get written() { return this.#here.written; }

  get node() { return this.#here.node; }

  get text() { return this.written?.text ?? ''; }

  get key() { return this.written?.key ?? ''; }

  get keys() { return this.node?.kind === 'map' ? (this.node.items ?? []).map((item) => item.key ?? '') : []; }

  /** True for what comes from a YAML anchor. */
  get shared() { return Boolean(this.written?.shared || this.parent?.shared); }

  get children() { return (this.node?.items ?? []).map((_, index) => this.at(index)); }

  /** The items of a list. A list of one may be written as that one. */
  get items() { return this.written?.kind === 'list' || isBlank(this.written) ? this.children : [this]; }

  #edit(action, details) {
    this.parent?.#expand();
    this.draft.edit({ action, path: this.path, ...details });
  }

  #expand() {
    this.parent?.#expand();
    if (this.longForm && this.text) this.draft.edit({ action: 'replace', path: this.path, value: this.node });
  }

  set(value) {
    if (this.written) this.#edit('replace', { value });
    else this.parent.add(this.step, value);
  }

  /** Adds an entry to a mapping. */
  add(key, value) {
    const { keys, order = [] } = this;
    if (keys.length === 0) return this.set(map({ [key]: value }, Boolean(value.block || this.order)));
    const rank = (name) => order.indexOf(order.includes(name) ? name : '*');
    const previous = this.node.items.findLastIndex((item) => !item.shared && rank(item.key) <= rank(key));
    this.at(Math.max(previous, 0)).#edit('add', { value: { ...value, key } });
    if (previous < 0) this.at(0).swapWithNext();
  }

  /** Adds an item to a list. */
  append(value, block = value.kind !== 'text') {
    if (this.written?.kind === 'list' && !isBlank(this.written)) this.children.at(-1).#edit('add', { value });
    else this.set(list([...this.items.map((item) => item.written), value], block));
  }

  rename(key) { this.#edit('rename', { key }); }

  swapWithNext() { this.#edit('swap'); }

  /** Takes the entry away, and leaves its comments. */
  clear() { this.#takeAway('clear'); }

  /** Takes the entry away with its comments. */
  remove() { this.#takeAway('remove'); }

  #takeAway(action) {
    if (!this.written) return;
    this.#edit(action);
    const { parent } = this;
    if (!isBlank(parent.written)) return;
    if (parent.emptied) parent.emptied(parent);
    else if (!parent.required) parent.clear();
  }
}
