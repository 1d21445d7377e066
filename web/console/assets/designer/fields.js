// The form's fields: a row for each, and the source's columns to add from.
import { h } from '../lib/dom.js';
import { same } from '../lib/text.js';
import { button, iconButton } from '../ui/controls.js';
import { icon } from '../ui/icons.js';
import { adding, arrange, box, clearItem, editing, section, write } from './controls.js';
import { sourcesOf } from './names.js';
import { objectAt } from './schema.js';
import { settings } from './settings.js';
import { keyOf } from './target.js';
import { isBlank, list, map, text } from './tree.js';

const mostChips = 200;

const unquoted = (name) => name.replace(/^"(.*)"$/, '$1');

/** The name that a column gets as a field: its own, without its source's alias, or the last part of a path into JSON. */
function nameOf(written, dataset, columns) {
  const alias = sourcesOf(dataset).find((source) => same(written.slice(0, source.alias.length + 1), `${source.alias}.`))?.alias;
  const name = unquoted(alias ? written.slice(alias.length + 1) : written);
  const isPath = columns.some((column) => column.type === 'json' && same(column.name, name.split('.')[0]));
  return isPath && !columns.some((column) => same(column.name, name)) ? unquoted(name.split('.').at(-1)) : name;
}

/** One entry of fields, in any of its forms: `column`, `name: expression` or `name: {settings}`. */
class Field {
  constructor(item, dataset, columns) {
    Object.assign(this, { item, dataset, columns });
    const inList = dataset.at('fields').written.kind !== 'map';
    this.definition = (inList ? item.with({ longForm: (column) => map({ [column]: map({}) }, true) }).at(0) : item).with({
      longForm: (expression) => map({ function: text(expression) }),
      emptied: (definition) => inList && item.set(text(definition.key)),
    });
  }

  /** True for `name: expression`. */
  get computed() { return this.definition.written?.kind === 'text'; }

  get source() { return this.computed ? '' : this.definition.at('source').text || this.definition.key; }

  get name() {
    const { key } = this.definition;
    return this.computed || this.definition.keys.includes('source') ? unquoted(key) : nameOf(key, this.dataset, this.columns);
  }

  get #inKey() { return keyOf(this.dataset).items.find((column) => same(unquoted(column.text), this.name)); }

  get isKey() { return Boolean(this.#inKey); }

  setKey(wanted) {
    if (wanted && !this.isKey) keyOf(this.dataset).append(text(this.name));
    else if (!wanted && this.isKey) clearItem(keyOf(this.dataset), this.#inKey);
  }

  /** stored are the columns of the dataset's table. If the field is one of them, it gets a was, so that the column keeps its values. */
  rename(name, stored) {
    const { definition, name: old } = this;
    if (name === old) return;
    const standsAlone = definition.at('function').text && !definition.at('function').text.includes('#') && !this.columns.some((column) => same(column.name, this.source));
    const key = keyOf(this.dataset);
    // A lone blank would read as no key, and the next letter typed would not find it.
    if (!key.shared) this.#inKey?.set(name || key.written.kind === 'list' ? text(name) : list([text(name)]));
    if (!this.computed && !standsAlone && !definition.keys.includes('source')) definition.add('source', text(definition.key));
    definition.rename(name);
    if (stored.some((column) => same(column.name, old))) definition.at('was').set(text(old));
    else if (definition.at('was').text === name) definition.at('was').clear();
    if (name && definition.at('source').text === name) definition.at('source').clear();
  }

  remove() {
    if (!keyOf(this.dataset).shared) this.setKey(false);
    this.item.remove();
  }
}

function fieldRow(outer, fields, index) {
  const field = fields[index];
  const { definition } = field;
  const form = { ...outer, owner: `of field ${index + 1}` };
  const star = field.source.endsWith('*');
  const criteria = definition.at('criteria');
  const listed = criteria.written?.kind === 'list';
  const inRow = ['function', ...(listed || form.opened.get(criteria.id) === 'long' ? [] : ['criteria'])];
  const detailsId = `${definition.id} details`;
  const open = form.opened.has(detailsId);
  const others = definition.keys.filter((key) => key !== 'source' && !inRow.includes(key));
  const toggle = () => {
    if (!form.opened.delete(detailsId)) form.opened.set(detailsId, null);
    form.redraw();
  };
  const fixed = star ? { disabled: true } : {};
  return h('div.stack.tight', h('div.field',
    box(form, field.item, 'Name', { value: star ? field.source : field.name, onText: (name) => field.rename(name, form.stored()), ...fixed }),
    box(form, criteria, 'Criteria', {
      placeholder: 'any value', ...fixed, ...(field.computed && { disabled: true, placeholder: '' }),
      ...(listed && { disabled: true, value: criteria.children.map((item) => item.text).join(' | ') }),
    }),
    box(form, field.computed ? definition : definition.at('function'), 'Function', {
      expression: true, placeholder: star ? 'every column' : field.source || 'expression', ...fixed,
      onText: (typed) => write(field.computed ? definition : definition.at('function'), typed),
    }),
    h('input', {
      type: 'checkbox', 'aria-label': `${field.name} is part of the key`, 'data-id': `key ${index}`, disabled: star || keyOf(field.dataset).shared, checked: field.isKey,
      onchange: editing(form, ({ target }) => field.setKey(target.checked)),
    }),
    h('span.arrange',
      iconButton('edit', `Settings of field ${index + 1}`, toggle, { 'aria-expanded': open, disabled: star, class: others.length > 0 ? 'quiet marked' : 'quiet' }),
      arrange(outer, fields.map(({ item }) => item), index, 'field', () => field.remove()))),
  open && h('div.part', settings({ ...form, owner: `in field ${index + 1}` }, definition, objectAt(form.names.schema, ['datasets', '', 'fields', '']),
    { shown: ['source', 'type', 'default', 'label', 'criteria'], skip: ['function'] })));
}

/** columns are the source's. */
export function fieldsSection(form, dataset, columns) {
  const place = dataset.at('fields');
  const read = () => (place.written?.kind === 'map' ? place.children : place.items).map((item) => new Field(item, dataset, columns));
  const fields = read();
  const taken = new Set(fields.flatMap((field) => [field.name, field.source]).map((name) => name.toLowerCase()));
  const unused = columns.filter(({ name }) => !taken.has(name.toLowerCase()));
  /** definition is undefined for a column that stands alone. */
  const addField = (name, definition) => {
    if (place.written?.kind === 'map' && !isBlank(place.written)) place.add(name, definition ?? map({}));
    else place.append(definition ? map({ [name]: definition }, true) : text(name), true);
  };
  const addColumns = (added) => editing(form, () => {
    const used = new Set(read().map((field) => field.name.toLowerCase()));
    for (const { name } of added) {
      // Two joined sources may share a name.
      const usual = nameOf(name, dataset, columns).toLowerCase();
      if (used.has(usual)) addField(name.replaceAll('.', '_'), map({ source: text(name) }));
      else addField(name);
      used.add(usual);
    }
  });
  const addComputed = editing(form, () => {
    // The dataset had every column, and keeps them.
    if (isBlank(place.written)) addField('*');
    let number = 1;
    while (taken.has(`field_${number}`)) number++;
    addField(`field_${number}`, text(''));
  });
  return section('Fields',
    [unused.length > 1 && button('Add all', addColumns(unused), { style: 'small', disabled: place.shared }),
      button('Computed field', addComputed, { style: 'small', glyph: 'plus', disabled: place.shared, ...adding })],
    fields.length === 0 ? h('p.muted', 'The dataset has every column of its source. Add fields to choose among them.')
      : h('div.fields', h('div.field.labels', ['Name', 'Criteria', 'Function', 'Key', ''].map((title) => h('span', title))),
        fields.map((_, index) => fieldRow(form, fields, index))),
    h('div.row.chips', unused.slice(0, mostChips).map((column) => h('button.chip',
      { type: 'button', 'aria-label': `Add ${column.name}`, title: column.type, disabled: place.shared, onclick: addColumns([column]) }, icon('plus'), column.name))));
}
