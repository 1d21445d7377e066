// Where a dataset's rows come from: its source, its joins, and the rows that it keeps.
import { h } from '../lib/dom.js';
import { same } from '../lib/text.js';
import { button } from '../ui/controls.js';
import { conditionBox, matchBox } from './builders.js';
import { adding, arrange, box, choice, editing, row, section } from './controls.js';
import { joinKindOf, joinSettings, sourceKinds, sourcesOf } from './names.js';
import { objectAt } from './schema.js';
import { blankFor, control, settings, titleOf } from './settings.js';
import { list, map, text } from './tree.js';

export const kindTitles = {
  name: 'Table or dataset', table: 'Table', dataset: 'Dataset', file: 'File', sql: 'SQL query', url: 'REST API', union: 'Union', calendar: 'Calendar', push: 'Pushed rows',
};

export const placeholders = { name: 'its name…', table: 'its name…', dataset: 'its name…', file: 'its path, such as data/orders.csv', sql: 'select …', url: 'https://…' };

const joinTitles = {
  left: 'Left: every row so far', inner: 'Inner: rows that match', lookup: 'Lookup: the one match', right: 'Right: every row of this source',
  full: 'Full: every row of both', semi: 'Semi: rows with a match', anti: 'Anti: rows with no match', cross: 'Cross: every pair',
};

/** Suggests datasets and tables. After a schema's name and a dot, the tables are that schema's. */
export const suggestSources = (names, kind, connection) => async (typed) => {
  const schema = typed.slice(0, Math.max(typed.lastIndexOf('.'), 0));
  const tables = ['name', 'table'].includes(kind) ? await names.tablesIn(connection, schema) : [];
  const datasets = ['name', 'dataset'].includes(kind) ? names.allDatasets : [];
  return [...new Set([...datasets, ...tables.map((table) => (schema ? `${schema}.${table}` : table))])].map((value) => ({ value }));
};

/** Gives a source another kind. Its other keys stay, and so does its text where the new kind has room for it: in a union, as the first member. */
function changeKind(source, from, to, schema) {
  const value = from === 'name' ? source : source.at(from);
  const written = (from === 'union' ? value.items[0] : value)?.text ?? '';
  const member = ['name', 'table', 'dataset'].includes(from) ? text(written) : map({ [from]: text(written) });
  const made = to in placeholders ? text(written) : to === 'union' && written ? list([member]) : blankFor(schema.properties[to]);
  if (to === 'name') return source.set(made);
  if (from === 'name') return source.set(map({ [to]: made }, to === 'sql'));
  value.rename(to);
  if (!(from in placeholders && to in placeholders)) source.at(to).set(made);
}

/** shown lists the settings to show from the start. between goes after the source's name. */
export function sourceEditor(outer, place, { shown, skip = [], between } = {}) {
  const { names } = outer;
  const source = place.with({ required: true });
  const schema = objectAt(names.schema, [], names.schema.$defs.source);
  const kind = sourceKinds.find((key) => source.keys.includes(key)) ?? 'name';
  // A name alone is a dataset, or else a table.
  const isDataset = (name) => names.allDatasets.some((dataset) => same(dataset, name));
  const options = source.with({ longForm: (name) => map({ [isDataset(name) ? 'dataset' : 'table']: text(name) }) });
  const value = kind === 'name' ? source : source.at(kind, { required: true });
  const rows = () => (kind === 'name' ? source.written : { kind: 'map', items: source.node.items.filter(({ key }) => key !== 'where' && key !== 'steps') });
  const form = {
    ...outer, qualified: false,
    scope: () => names.sourceColumns([{ node: rows() }]),
    scopeAfter: (steps) => names.columnsAfter({ from: rows() }, steps),
  };
  const kinds = Object.entries(kindTitles).filter(([key]) => key !== 'name' || source.keys.length <= 1);
  return h('div.stack.tight',
    h('div.setting',
      choice(form, source, 'Kind of source', kinds, { value: kind, onPick: (picked) => changeKind(source, kind, picked, schema) }),
      kind in placeholders ? box(form, value, 'Source', { placeholder: placeholders[kind], lines: kind === 'sql', suggest: suggestSources(names, kind, options.at('connection').text) })
        : control(form, value, kind, titleOf(kind), schema.properties[kind])),
    between,
    (source.text || kind !== 'name') && settings(form, options, schema, {
      shown, skip: [...sourceKinds, ...skip.filter((key) => !source.keys.includes(key))], names: { where: 'Only its rows where', as: between ? 'Its own alias' : 'Alias' }, more: 'Settings of the source',
    }));
}

function joinCard(outer, dataset, joins, index) {
  const join = joins[index];
  const { names } = outer;
  const schema = objectAt(names.schema, ['datasets', '', 'join']);
  const kinds = [...new Set([...Object.keys(joinTitles), ...Object.keys(schema.properties)])].filter((key) => key in schema.properties && !joinSettings.includes(key));
  const kind = joinKindOf(join) ?? 'left';
  const sides = (from, to) => () => names.sourceColumns(sourcesOf(dataset).slice(from, to), true);
  const form = { ...outer, owner: `of join ${index + 1}`, scope: sides(0, index + 2) };
  const shown = { cross: ['as'], lookup: joinSettings }[kind] ?? ['as', 'on'];
  const setKind = (picked) => (join.at(kind).written ? join.at(kind).rename(picked) : join.add(picked, text('')));
  const between = settings(form, join, schema, {
    shown, skip: [...kinds, ...joinSettings.filter((key) => !shown.includes(key) && !join.keys.includes(key))], names: { at: 'As it was at' },
    controls: { on: (on) => matchBox(form, on, sides(0, index + 1), sides(index + 1, index + 2)) },
  });
  return h('div.part',
    h('div.row.spread', choice(form, join, 'Kind', kinds.map((key) => [key, joinTitles[key] ?? key]), { value: kind, onPick: setKind }), arrange(outer, joins, index, 'join')),
    sourceEditor(form, join.at(kind), { skip: ['as'], between }));
}

export function sourceSection(form, dataset) {
  const joins = dataset.at('join');
  const { items } = joins;
  const add = button('Add a join', editing(form, () => joins.append(map({ left: text('') }))), { style: 'small', glyph: 'plus', disabled: joins.shared, ...adding });
  return section('Source', add,
    dataset.parent ? sourceEditor(form, dataset.at('from'), { shown: items.length > 0 ? ['as'] : [] }) : h('p.muted', 'The rows come from the query in the editor.'),
    items.map((_, index) => joinCard(form, dataset, items, index)),
    row('Keep rows where', conditionBox(form, dataset.at('where'), 'Keep rows where', { placeholder: 'every row' })));
}
