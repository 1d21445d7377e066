// The names that can be offered: sources, columns and functions. A server out of reach only means fewer of them.
import { api, path } from '../lib/api.js';
import { same } from '../lib/text.js';
import { list, map, text } from './tree.js';

export const sourceKinds = ['table', 'dataset', 'file', 'sql', 'url', 'union', 'calendar', 'push'];

/** The keys of a join that are not its kind. */
export const joinSettings = ['as', 'on', 'at'];

export const joinKindOf = (join) => join.keys.find((key) => !joinSettings.includes(key));

/** The name by which expressions know a source. */
function aliasOf(source, join) {
  const kind = sourceKinds.find((key) => source.keys.includes(key));
  const name = source.text || (kind ? source.at(kind).text : '');
  const usual = { file: name.split('/').at(-1).split('.')[0].toLowerCase().replace(/\W+/g, '_'), calendar: 'calendar', union: 'combined' }[kind];
  return join?.at('as').text || source.at('as').text || usual || (['sql', 'url', 'push'].includes(kind) ? 'source' : name.split('.').at(-1));
}

/** A dataset's from and joined sources, each as {alias, node}. The source of a SQL file is its query. */
export function sourcesOf(dataset) {
  const from = dataset.parent ? { alias: aliasOf(dataset.at('from')), node: dataset.at('from').written }
    : { alias: 'source', node: map({ sql: text(dataset.draft.text) }) };
  return [from, ...dataset.at('join').items.filter(joinKindOf).map((join) => {
    const source = join.at(joinKindOf(join));
    return { alias: aliasOf(source, join), node: source.written };
  })];
}

/** The keys of a dataset that decide which columns its first step gets. */
export const beforeSteps = (dataset) => ({ from: sourcesOf(dataset)[0].node, join: dataset.at('join').written, fields: dataset.at('fields').written });

/** Resolves to the list that ask gives. A failure gives an empty one, which is not kept. */
function cached(lists, id, ask) {
  if (!lists.has(id)) {
    lists.set(id, ask().catch(() => []).then((found) => {
      if (found.length === 0) lists.delete(id);
      return found;
    }));
  }
  return lists.get(id);
}

export class Names {
  datasets = [];
  tables = [];
  #workspace;
  #connection = 'warehouse';
  #tables = new Map();
  #columns = new Map();

  constructor(workspace) { this.#workspace = workspace; }

  /** Resolves once the schema, the functions and the reserved words are known. The names of sources follow. */
  async load(signal) {
    const own = (space) => same(space.name, this.#workspace.space);
    api('spaces', { signal }).then(async ({ spaces }) => {
      this.datasets = spaces.filter((space) => !own(space)).flatMap((space) => space.dataset_names.map((name) => `${space.name}.${name}`));
      this.#connection = spaces.find(own)?.connection ?? this.#connection;
      this.#tables.clear();
      this.tables = await this.tablesIn();
    }).catch(() => {});
    Object.assign(this, await api('vocabulary', { signal }));
  }

  get allDatasets() { return [...this.#workspace.datasets.map(([name]) => name), ...this.datasets]; }

  get sources() { return [...new Set([...this.allDatasets, ...this.tables])]; }

  /** Spells a column or an alias for an expression. */
  quoted(name) {
    return /^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) && !this.reserved.includes(name.toLowerCase()) ? name : `"${name.replaceAll('"', '""')}"`;
  }

  /** Resolves to the tables of a schema. Blanks stand for the space's connection, and for the connection's own schema. */
  tablesIn(connection, schema = '') {
    const where = path`connections/${connection || this.#connection}/tables?schema=${schema}`;
    return cached(this.#tables, where, async () => (await api(where)).tables);
  }

  /** Resolves to what the warehouse holds of a dataset, as {columns, awaits_rename}. One whose new name is not saved yet goes by its former name. */
  stored(dataset, name) {
    const ask = (saved) => api(this.#workspace.base + path`/datasets/${saved}/stored`);
    const was = dataset.at('was').text;
    return ask(name).catch((error) => (was ? ask(was) : Promise.reject(error))).catch(() => ({ columns: [] }));
  }

  /** Is for when other datasets may have changed. */
  forgetColumns() { this.#columns.clear(); }

  /** Resolves to the columns that a dataset with these keys would have, each with its name, type and spelling in an expression. */
  columnsOf(keys) {
    const definition = map(Object.fromEntries(Object.entries(keys).filter(([, node]) => node)));
    const id = JSON.stringify(definition, ['kind', 'key', 'text', 'items']);
    return cached(this.#columns, id, async () => {
      const { columns } = await api(`${this.#workspace.base}/draft/columns`, { method: 'POST', body: { files: this.#workspace.unsavedTexts, definition } });
      return columns.map((column) => ({ ...column, spelling: this.quoted(column.name) }));
    });
  }

  /** Resolves to the columns of some sources. With qualify, their spellings start with the alias. */
  async sourceColumns(sources, qualify = sources.length > 1) {
    const each = await Promise.all(sources.map(async ({ alias, node }) => (await this.columnsOf({ from: node }))
      .map((column) => (qualify ? { ...column, spelling: `${this.quoted(alias)}.${column.spelling}` } : column))));
    return each.flat();
  }

  /** Resolves to the columns that some keys give after some steps, which are places. */
  columnsAfter(keys, steps) { return this.columnsOf({ ...keys, steps: list(steps.map((step) => step.written)) }); }
}
