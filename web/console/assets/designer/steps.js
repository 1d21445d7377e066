// The form's steps: a card for each, with a switch and a way to test it.
import { h } from '../lib/dom.js';
import { button } from '../ui/controls.js';
import { totalButton } from './builders.js';
import { arrange, box, columnNames, editing, labelOf, menu, row } from './controls.js';
import { objectAt, shapesOf } from './schema.js';
import { blankFor, control, settings, titleOf } from './settings.js';
import { map, text } from './tree.js';

const commonKeys = ['name', 'enabled', 'on_error', 'then', 'else'];
const usualVerbs = ['filter', 'set', 'aggregate', 'pivot', 'unpivot', 'merge_duplicates', 'select', 'drop', 'rename'];

/** The keys that a verb shows from the start, in order, beside those that it requires. */
const shownKeys = {
  aggregate: ['by', 'fields'], pivot: ['rows', 'column', 'value', 'aggregate', 'fill'], merge_duplicates: ['by', 'keep', 'others'],
  array_select: ['field', 'min', 'max'], flatten: ['field', 'as'], copy: ['when'], write: ['table', 'option', 'key'],
};

function actionControl(form, action, verb, schema) {
  const shapes = shapesOf(schema);
  if (shapes.text?.boolean) return h('p.muted', schema.description);
  if (!shapes.object) return control(form, action, verb, titleOf(verb), schema);
  const own = {
    aggregate: {
      names: { fields: 'Totals' },
      controls: { fields: (fields) => h('div.stack.tight', control(form, fields, 'fields', 'Total', schema.properties.fields), h('div', totalButton(form, fields))) },
    },
    pivot: {
      names: { rows: 'A row for each', column: 'A column for each', value: 'Filled from', aggregate: 'Combined by', fill: 'Empty cells hold' },
      controls: { value: (value) => box(form, value, 'Filled from', { suggest: columnNames(form) }) },
    },
    flatten: { names: { as: 'Names start with' } },
  };
  return settings(form, action, shapes.object, { shown: shownKeys[verb], ...own[verb] });
}

function stepCard(outer, steps, index, schema, testable) {
  const step = steps[index];
  const name = labelOf(outer, `step ${index + 1}`);
  const scopeAfter = (further) => outer.scopeAfter([...steps.slice(0, index), ...further]);
  const form = { ...outer, owner: `of ${name}`, qualified: false, scope: () => scopeAfter([]), scopeAfter };
  const verb = step.keys.find((key) => key in schema.properties && !commonKeys.includes(key));
  const enabled = !['false', 'no', 'off'].includes(step.at('enabled').text.toLowerCase());
  const branches = verb === 'if' ? ['then', 'else'] : [];
  const unused = Object.keys(schema.properties).filter((key) => key === verb || (!['name', 'on_error'].includes(key) && !step.keys.includes(key)));
  return h(`div.part.step.${enabled ? '' : 'off'}`,
    h('div.row',
      h('input', {
        type: 'checkbox', role: 'switch', 'aria-label': `Switch of ${name}`, checked: enabled, disabled: step.shared,
        onchange: editing(form, ({ target }) => (target.checked ? step.at('enabled').clear() : step.at('enabled').set(text('false')))),
      }),
      h('strong.grow', { title: schema.properties[verb]?.description }, `${index + 1}. ${titleOf(verb ?? 'step')}`, !enabled && h('span.muted', ' (off)')),
      testable && button('Test', () => outer.test(index + 1), { style: 'small', 'aria-label': `Test ${name}` }),
      arrange(outer, steps, index, 'step')),
    verb && actionControl(form, step.at(verb, { required: true }), verb, schema.properties[verb]),
    branches.map((key) => row(titleOf(key), stepList({ ...form, owner: `of ${key} ${form.owner}` }, step.at(key)))),
    settings(form, step, schema, { skip: [...unused, ...branches, 'enabled'], names: { name: 'Name of the step' }, more: 'Name and errors' }));
}

/** Only a dataset's own steps are testable. */
export function stepList(form, place, testable = false) {
  const schema = objectAt(form.names.schema, [], form.names.schema.$defs.step);
  const verbs = [...new Set([...usualVerbs, ...Object.keys(schema.properties)])].filter((key) => !commonKeys.includes(key));
  const add = editing(form, (verb) => place.append(map({ [verb]: blankFor(schema.properties[verb]) }, true)));
  const steps = place.items;
  return h('div.stack.tight', steps.map((_, index) => stepCard(form, steps, index, schema, testable)),
    menu(form, place, 'Add a step', verbs.map((verb) => [verb, titleOf(verb), schema.properties[verb].description]), add));
}
