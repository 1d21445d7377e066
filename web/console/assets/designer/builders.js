// Dialogs that write an expression from a few choices: a condition, the match of a join, and a total.
import { h } from '../lib/dom.js';
import { button, dialog, labelled, select } from '../ui/controls.js';
import { toast } from '../ui/states.js';
import { box, labelOf } from './controls.js';
import { text } from './tree.js';

const quote = (value) => `'${value.replaceAll("'", "''")}'`;

function literal(value, type) {
  const plain = /^(integer|decimal|float)/.test(type) ? /^-?\d+(\.\d+)?$/ : type === 'boolean' && /^(true|false)$/i;
  return plain && plain.test(value.trim()) ? value.trim() : quote(value);
}

const comparing = (operator) => (column, value) => `${column.spelling} ${operator} ${literal(value, column.type)}`;
const calling = (name) => (column, value) => `${name}(${column.spelling}, ${quote(value)})`;

const tests = {
  is: comparing('='),
  'is not': comparing('<>'),
  'is more than': comparing('>'),
  'is at least': comparing('>='),
  'is less than': comparing('<'),
  'is at most': comparing('<='),
  'is one of': (column, value) => `${column.spelling} in (${value.split(',').map((part) => literal(part.trim(), column.type)).join(', ')})`,
  contains: calling('contains'),
  'starts with': calling('starts_with'),
  'is NULL': (column) => `${column.spelling} is null`,
  'is not NULL': (column) => `${column.spelling} is not null`,
};

const totals = {
  Sum: (column) => `sum(${column})`,
  Average: (column) => `avg(${column})`,
  Least: (column) => `min(${column})`,
  Greatest: (column) => `max(${column})`,
  'Count of values': (column) => `count(${column})`,
  'Count of different values': (column) => `count(distinct ${column})`,
  'Count of rows': () => 'count(*)',
};

/** It starts with no column, since the first one would give a join or a total that is valid and wrong. */
function columnChoice(label, columns) {
  const element = select(label, [['', 'Choose…'], ...columns.map(({ spelling }) => spelling)], '', () => {});
  element.required = true;
  return [labelled(label, element), () => columns[element.selectedIndex - 1], element];
}

/** Adds a condition to those that a place holds. */
function addCondition(form, place, condition) {
  // A comment would swallow the rest of its line.
  const gap = /\n|--/.test(place.text) ? '\n' : ' ';
  const before = /\bor\b/i.test(place.text) ? `(${place.text}${place.text.includes('--') ? '\n' : ''})` : place.text;
  form.draft.change(() => place.set(text(before ? `${before}${gap}and ${condition}` : condition)));
}

/** A button that opens a dialog once each list of columns is known. */
const builder = (form, place, words, lists, open) => button(words, async () => {
  const columns = await Promise.all(lists.map((find) => find()));
  if (columns.some((found) => found.length === 0)) toast('The columns are not known yet. Correct the mistakes in the source first.');
  else open(...columns);
}, { style: 'small', glyph: 'plus', 'aria-label': labelOf(form, `Add a ${words.toLowerCase()}`), disabled: place.shared });

export const conditionBox = (form, place, title, attributes) => h('div.listed', box(form, place, title, { expression: true, ...attributes }),
  builder(form, place, 'Condition', [form.scope], (columns) => {
    const [columnRow, column] = columnChoice('Column', columns);
    const value = h('input', { 'aria-label': 'Value' });
    const test = select('Test', Object.keys(tests), 'is', (picked) => { value.disabled = tests[picked].length < 2; });
    dialog('Add a condition', [columnRow, labelled('Test', test), labelled('Value', value, 'Write it without quotes. Put commas between several.')], 'Add',
      () => addCondition(form, place, tests[test.value](column(), value.value)));
  }));

/** earlier and joined resolve to the columns of the two sides. */
export const matchBox = (form, place, earlier, joined) => h('div.listed', box(form, place, 'On', { expression: true, placeholder: 'c.id = o.customer_id' }),
  builder(form, place, 'Match', [earlier, joined], (...sides) => {
    const [[leftRow, left], [rightRow, right]] = [columnChoice('Column so far', sides[0]), columnChoice('Column of the joined source', sides[1])];
    dialog('Match two columns', [leftRow, rightRow], 'Add', () => addCondition(form, place, `${right().spelling} = ${left().spelling}`));
  }));

export const totalButton = (form, fields) => builder(form, fields, 'Total', [form.scope], (columns) => {
  const [columnRow, column, columnList] = columnChoice('Column', columns);
  const how = select('Total', Object.keys(totals), 'Sum', (picked) => { columnList.disabled = totals[picked].length === 0; });
  const name = h('input', { 'aria-label': 'Name', required: true, autocomplete: 'off' });
  dialog('Add a total', [labelled('Total', how), columnRow, labelled('Name', name, 'The name of the new column, such as revenue.')], 'Add', () => form.draft.change(
    () => (fields.items.at(-1) ?? fields).add(name.value.trim(), text(totals[how.value](column()?.spelling)))));
});
