// Controls for any key, chosen by its schema, so that every key of the format can be set in the form.
import { h } from '../lib/dom.js';
import { capital } from '../lib/text.js';
import { button } from '../ui/controls.js';
import { conditionBox } from './builders.js';
import { adding, box, chips, choice, clearItem, columnNames, editing, labelOf, menu, offering, removeButton, row } from './controls.js';
import { shapesOf } from './schema.js';
import { sourceEditor } from './source.js';
import { stepList } from './steps.js';
import { isBlank, list, map, text } from './tree.js';

// The schema tells neither a column from another name, nor an expression from other text.
const columnKeys = 'at by column columns drop effective field fields indexes key not_null order_by rows select timestamp to track unique'.split(' ');
const exactKeys = 'criteria default delimiter fill prefix suffix unknown values'.split(' ');
const proseKeys = 'description label name schedule schema'.split(' ');
const conditionKeys = 'assert filter if when where'.split(' ');

const titles = {
  as: 'Alias', by: 'Group by', was: 'Former name', where: 'Keep rows where', identity: 'Surrogate key', sql: 'SQL', url: 'URL', unknown: 'Unknown member', undo: 'Keep undo for',
};

export const titleOf = (key) => titles[key] ?? capital(key.replaceAll('_', ' '));

/** The value that a new key starts with. */
export function blankFor(schema) {
  const shapes = shapesOf(schema);
  if (shapes.text?.boolean) return text('true');
  if (shapes.text && !shapes.list) return text('');
  return shapes.list && (shapes.text || !shapes.pairs) ? list([]) : map({});
}

function textOptions(form, key, { free, examples }) {
  if (exactKeys.includes(key)) return { exact: true };
  if (proseKeys.includes(key)) return { lines: key === 'description' };
  if (free) return { expression: true };
  return { suggest: examples ? offering(examples) : columnKeys.includes(key) && columnNames(form) };
}

function textControl(form, place, key, title, shape) {
  const unset = place.required ? [] : [['', 'Default']];
  if (shape.boolean) return choice(form, place, title, [...unset, ['true', 'Yes'], ['false', 'No']]);
  if (key === 'connection') return choice(form, place, title, [...unset, ...form.connections]);
  if (shape.choices) return choice(form, place, title, [...unset, ...shape.choices]);
  return conditionKeys.includes(key) ? conditionBox(form, place, title) : box(form, place, title, textOptions(form, key, shape));
}

/** A row for each name and its value. Typing in the last row adds one. */
export function pairRows(form, mapping, key, title, schema, { first = 1, open = true, ...valueOptions } = {}) {
  const shapes = shapesOf(schema);
  const simple = shapes.text && !shapes.object;
  const entry = (index) => {
    const place = mapping.at(index);
    const name = `${title} ${first + index}`;
    const ofEntry = { ...form, owner: `of ${labelOf(form, name.toLowerCase())}` };
    const writeOr = (change, add) => (typed) => (place.written ? change(typed) : typed && add(typed));
    return h(simple ? 'div.pair' : 'div.pair.tall',
      box(ofEntry, place, 'Name', {
        value: place.key, placeholder: 'name', suggest: columnNames(form), 'aria-invalid': null,
        onText: writeOr((typed) => place.rename(typed), (typed) => mapping.add(typed, blankFor(schema))),
      }),
      simple && !shapes.text.choices
        ? box(ofEntry, place, 'Value', {
          placeholder: shapes.text.free && !exactKeys.includes(key) ? 'expression' : 'value', ...textOptions(form, exactKeys.includes(key) || key === 'label' ? key : '', shapes.text), ...valueOptions,
          onText: writeOr((typed) => place.set(text(typed)), (typed) => mapping.add('', text(typed))),
        })
        : h('div', place.written && control(ofEntry, place, '', 'Value', schema)),
      place.written && removeButton(form, place, name.toLowerCase()));
  };
  return h('div.pairs', Array.from({ length: mapping.keys.length + open }, (_, index) => entry(index)));
}

/** A list of names, of named values, or of both. */
function listControl(form, place, key, title, itemSchema) {
  const item = shapesOf(itemSchema);
  if (item.named === 'step') return stepList(form, place);
  if (item.pairs && !item.text && place.written?.kind !== 'list') return pairRows(form, place, key, title, item.pairs);
  const takesText = item.text && !item.list;
  const others = place.items.map((each, index) => [each, index]).filter(([each]) => !takesText || each.written.kind !== 'text');
  const another = item.pairs ? map({ '': text('') }, true) : item.named ? text('') : blankFor(itemSchema);
  return h('div.stack.tight',
    takesText && chips(form, place, title, { ...textOptions(form, key, item.text), expression: false, suggest: columnKeys.includes(key) && columnNames(form) }),
    others.map(([each, index]) => {
      const name = `${title} ${index + 1}`;
      if (item.pairs) return pairRows(form, each.with({ emptied: () => each.clear() }), key, name, item.pairs, { open: false });
      return h('div.listed', control(form, each, key, name, itemSchema), removeButton(form, each, name.toLowerCase(), () => clearItem(place, each)));
    }),
    (!takesText || item.pairs) && h('div', button(takesText ? 'Expression' : 'Add', editing(form, () => place.append(another)),
      { style: 'small', glyph: 'plus', 'aria-label': labelOf(form, `Add to ${title.toLowerCase()}`), disabled: place.shared, ...adding })));
}

/** Returns the control for the value at a place. */
export function control(form, place, key, title, schema) {
  const shapes = shapesOf(schema);
  const inner = { ...form, owner: `of ${labelOf(form, title.toLowerCase())}` };
  if (shapes.list && key !== 'criteria') return listControl(form, place, key, title, shapes.list);
  if (shapes.named === 'source') return sourceEditor(inner, place);
  const long = () => {
    if (shapes.list) return chips(form, place, title, { exact: true });
    return shapes.object ? settings(inner, place, shapes.object) : pairRows(form, place, key, title, shapes.pairs);
  };
  if (!shapes.text) return long();
  if (!shapes.list && !shapes.object && !shapes.pairs) return textControl(form, place, key, title, shapes.text);
  // The value has a short form and a long one. Neither can hold the other's value, so only a blank changes its form.
  const isLong = isBlank(place.written) ? form.opened.get(place.id) === 'long' : place.written.kind !== 'text';
  const toggle = editing(form, () => {
    form.opened.set(place.id, isLong ? null : 'long');
    place.clear();
  });
  const other = shapes.list ? 'List of values' : shapes.pairs ? 'By language' : titleOf(Object.keys(shapes.object.properties).at(-1));
  return h('div.listed', isLong ? long() : textControl(form, place, key, title, shapes.text),
    button(isLong ? 'Simple' : `${other}…`, toggle, {
      style: 'small', 'aria-label': labelOf(form, `Other form of ${title.toLowerCase()}`), ...adding,
      disabled: place.shared || !isBlank(place.written), title: isBlank(place.written) ? null : 'Clear the value first',
    }));
}

/**
 * A row for each key of a mapping that is required, listed in shown, or in use, and a menu of the other keys.
 * Those in skip are left to the caller. controls and names map a key to a control and a title of the caller's own, and more is the menu's title.
 */
export function settings(form, place, { properties, required = [] }, { shown = [], skip = [], controls = {}, names = {}, more = 'More' } = {}) {
  const wanted = (key) => !skip.includes(key) && !key.startsWith('x-');
  const known = Object.keys(properties).filter(wanted);
  const opened = [...form.opened.keys()].map((id) => known.find((key) => id === `${place.id}/${key}`)).filter(Boolean);
  const fixed = [...shown.filter((key) => key in properties), ...required].filter(wanted);
  const keys = [...new Set([...fixed, ...known.filter((key) => place.keys.includes(key) || opened.includes(key)), ...place.keys.filter(wanted)])];
  const title = (key) => names[key] ?? titleOf(key);
  const setting = (key) => {
    const value = place.at(key, { required: required.includes(key) });
    const made = key in properties ? controls[key]?.(value) ?? control(form, value, key, title(key), properties[key]) : h('span.muted', 'Quern does not know this key.');
    const remove = () => {
      form.opened.delete(value.id);
      value.clear();
    };
    const help = properties[key]?.description;
    if (fixed.includes(key)) return row(title(key), made, help);
    // A setting that has just been picked says what it is for, since a phone shows no tooltips.
    return row(title(key), h('div', h('div.listed', made, removeButton(form, value, title(key).toLowerCase(), remove)), opened.includes(key) && h('small', help)), help);
  };
  const open = (key) => {
    form.opened.set(place.at(key).id, null);
    form.redraw();
  };
  return h('div.stack.tight', keys.map(setting),
    menu(form, place, more, known.filter((key) => !keys.includes(key)).map((key) => [key, title(key), properties[key].description]), open));
}
