// How a dataset's rows are loaded and checked.
import { h } from '../lib/dom.js';
import { same } from '../lib/text.js';
import { arrange, box, chips, choice, columnNames, editing, menu, row, section } from './controls.js';
import { objectAt, shapesOf } from './schema.js';
import { blankFor, control, pairRows, settings } from './settings.js';
import { map, text } from './tree.js';

const options = [
  ['delete', 'Replace every row'], ['truncate', 'Truncate and load'], ['append', 'Append'], ['append_new', 'Append new keys'],
  ['append_update', 'Append and update'], ['append_update_delete', 'Append, update and delete'], ['history', 'Keep history'], ['view', 'View'],
];

const checkTitles = {
  not_null: 'Never NULL', unique: 'Unique together', references: 'Found in another table', assert: 'True for every row', rows: 'Number of rows', fresh: 'Recent enough',
};

/** A key or a target may be empty. One that has comments stays, so that they keep their place. */
const emptied = (place) => place.written.commented || place.clear();

export const keyOf = (dataset) => dataset.at('key', { emptied });

export function targetSection(form, dataset, name) {
  const target = dataset.at('target', { emptied, longForm: (table) => map({ table: text(table) }) });
  const usual = keyOf(dataset).items.length > 0 ? 'append, update and delete' : 'replace every row';
  const history = same(target.at('option').text, 'history') ? ['track', 'effective'] : [];
  return section('Target', null,
    row('Key', chips(form, keyOf(dataset), 'Key', { suggest: columnNames(form) }), 'The columns that identify a row.'),
    settings({ ...form, owner: 'of the target' }, target, objectAt(form.names.schema, ['datasets', '', 'target']), {
      shown: ['option', 'table', 'identity', ...history], names: { option: 'Each run', track: 'A new version for', effective: 'Versions start at' },
      controls: {
        option: (option) => choice(form, option, 'Target option', [['', `Default: ${usual}`], ...options]),
        table: (table) => box(form, target.text ? target : table, 'Target table', { placeholder: name }),
        identity: (identity) => box(form, identity, 'Surrogate key', { placeholder: 'none, or the name of an auto-number column' }),
      },
    }));
}

/** Suggests sources and, once one is typed, its columns. */
const suggestReferences = (names) => async (typed) => {
  const source = names.sources.find((name) => typed.toLowerCase().startsWith(`${name.toLowerCase()}.`));
  if (!source) return names.sources.map((name) => ({ value: `${name}.` }));
  return (await names.columnsOf({ from: text(source) })).map(({ name, type }) => ({ value: `${source}.${name}`, detail: type }));
};

function checkCard(outer, checks, index, schema) {
  const check = checks[index];
  const form = { ...outer, owner: `of check ${index + 1}` };
  const kinds = Object.keys(checkTitles);
  return h('div.part.listed',
    settings(form, check, { ...schema, required: check.keys.filter((key) => kinds.includes(key)) }, {
      skip: kinds.filter((key) => !check.keys.includes(key)), names: checkTitles,
      controls: {
        rows: (rows) => box(form, rows, checkTitles.rows, { placeholder: '>= 1' }),
        references: (pairs) => pairRows(form, pairs, '', 'Reference', shapesOf(schema.properties.references).pairs, { placeholder: 'customers.id', suggest: suggestReferences(form.names) }),
        assert: (condition) => control(form, condition, 'assert', 'Condition', schema.properties.assert),
      },
    }),
    arrange(outer, checks, index, 'check'));
}

export function checksSection(form, dataset) {
  const schema = objectAt(form.names.schema, ['datasets', '', 'checks']);
  const place = dataset.at('checks');
  const checks = place.items;
  const kinds = Object.entries(checkTitles).filter(([key]) => key in schema.properties).map(([key, title]) => [key, title, schema.properties[key].description]);
  return section('Checks', menu(form, place, 'Add a check', kinds, editing(form, (kind) => place.append(map({ [kind]: blankFor(schema.properties[kind]) }, true)))),
    checks.length === 0 ? h('p.muted', 'A check tests the rows, and stops the run before it commits.') : checks.map((_, index) => checkCard(form, checks, index, schema)));
}
