// The names that can be offered: sources, columns and functions. A server out of reach only means fewer of them.
import { api, path } from '../lib/api.js';
import { list, map, text } from './tree.js';

export const sourceKinds = ['table', 'dataset', 'file', 'sql', 'url', 'union', 'calendar', 'push'];

/** The keys of a join that are not its kind. */
export const joinSettings = ['as', 'on', 'at'];

export const joinKindOf = (join) => join.keys.find((key) => !joinSettings.includes(key));

/** Spells a column for an expression. */
export const quoted = (name) => (/^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) ? name : `"${name.replaceAll('"', '""')}"`);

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

export class Names {
  datasets = [];
  tables = [];
  #workspace;
  #columns = new Map();

  constructor(workspace) { this.#workspace = workspace; }

  /** Resolves once the schema and the functions are known. The names of sources follow. */
  async load(signal) {
    const own = (space) => space.name.toLowerCase() === this.#workspace.space.toLowerCase();
    api('spaces', { signal }).then(async ({ spaces }) => {
      this.datasets = spaces.filter((space) => !own(space)).flatMap((space) => space.dataset_names.map((name) => `${space.name}.${name}`));
      this.tables = (await api(path`connections/${spaces.find(own)?.connection ?? 'warehouse'}/tables`, { signal })).tables;
    }).catch(() => {});
    Object.assign(this, await api('vocabulary', { signal }));
  }

  get allDatasets() { return [...this.#workspace.datasets.map(([name]) => name), ...this.datasets]; }

  get sources() { return [...new Set([...this.allDatasets, ...this.tables])]; }

  /** Is for when other datasets may have changed. */
  forgetColumns() { this.#columns.clear(); }

  /** Resolves to the columns, as {name, type}, that a dataset with these keys would have. */
  columnsOf(keys) {
    const definition = map(Object.fromEntries(Object.entries(keys).filter(([, node]) => node)));
    const id = JSON.stringify(definition, ['kind', 'key', 'text', 'items']);
    if (!this.#columns.has(id)) {
      const asked = api(`${this.#workspace.base}/draft/columns`, { method: 'POST', body: { files: this.#workspace.unsavedTexts, definition } });
      this.#columns.set(id, asked.then(({ columns }) => columns, () => []).then((columns) => {
        if (columns.length === 0) this.#columns.delete(id);
        return columns;
      }));
    }
    return this.#columns.get(id);
  }

  /** Resolves to the columns of some sources, each with its spelling in an expression. With qualify, that starts with the alias. */
  async sourceColumns(sources, qualify = sources.length > 1) {
    const each = await Promise.all(sources.map(async ({ alias, node }) => (await this.columnsOf({ from: node }))
      .map((column) => ({ ...column, spelling: qualify ? `${quoted(alias)}.${quoted(column.name)}` : quoted(column.name) }))));
    return each.flat();
  }

  /** Resolves to the columns that some keys give after some steps, which are places. */
  async columnsAfter(keys, steps) {
    const columns = await this.columnsOf({ ...keys, steps: list(steps.map((step) => step.written)) });
    return columns.map((column) => ({ ...column, spelling: quoted(column.name) }));
  }
}
