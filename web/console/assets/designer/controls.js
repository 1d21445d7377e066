// The form's controls. Each shows a place in the draft and edits it; none keeps a value of its own.
//
// They are handed a form: {draft, names, connections, stored, mistakes, opened, redraw, test}, and for the part being drawn,
// owner (words that end each label, such as "of step 2") and scope (which resolves to the columns that can be used there).
import { h } from '../lib/dom.js';
import { same } from '../lib/text.js';
import { asPairs, iconButton, select } from '../ui/controls.js';
import { suggesting } from './suggest.js';
import { text } from './tree.js';

export const labelOf = (form, title) => [title, form.owner].filter(Boolean).join(' ');

/** Returns a handler that makes edits as one step. */
export const editing = (form, make) => (value) => form.draft.change(() => make(value));

export const columnNames = (form) => async () => (await form.scope()).map(({ name, type, spelling }) => ({ value: form.qualified ? spelling : name, detail: type }));

const expressionWords = (form) => async () => [
  ...(await form.scope()).map(({ spelling, type }) => ({ value: spelling, detail: type })),
  ...form.names.functions.map((name) => ({ value: `${name}(`, detail: 'function' })),
];

export const offering = (values) => async () => values.map((value) => ({ value }));

/** The attributes of a control that adds others. The first of those takes the focus. */
export const adding = { 'data-adds': true };

/** The message of the mistake at a place. A key that is missing takes that of its mapping. */
function mistakeAt(form, place) {
  const missing = place.required && typeof place.step === 'string' && place.parent.written;
  return place.written ? form.mistakes.get(String(place.path)) : missing ? form.mistakes.get(String(place.parent.path)) : undefined;
}

/** Writes a box's text. A blank one takes its key away, unless that is required. */
export function write(place, value) {
  if (value || place.required) place.set(text(value));
  else place.clear();
}

/**
 * A box of text. Beside attributes, the options are:
 * - expression: it may have several lines, and suggests columns and functions.
 * - suggest: resolves to suggestions for the whole text.
 * - exact: spaces around the text count.
 * - value, onText: take the place of reading and writing the place's text.
 */
export function box(form, place, title, { expression, suggest, exact, lines, value = place.text, onText = (typed) => write(place, typed), ...attributes } = {}) {
  const label = labelOf(form, title);
  const id = `${place.id} ${label}`;
  const oninput = ({ target }) => {
    for (let part = place; part; part = part.parent) if (!form.opened.has(part.id)) form.opened.set(part.id, null);
    form.draft.change(() => onText(exact ? target.value : target.value.trim()), id);
  };
  const source = expression ? expressionWords(form) : suggest;
  const mistake = mistakeAt(form, place);
  // An input would drop the line breaks.
  const several = expression || lines || value.includes('\n');
  return h(several ? 'textarea.mono' : 'input.mono', {
    'aria-label': label, 'data-id': id, value, spellcheck: 'false', autocomplete: 'off', autocapitalize: 'off', disabled: place.shared,
    rows: several ? value.split('\n').length : null, 'aria-invalid': mistake ? true : null, title: place.shared ? 'This comes from a YAML anchor' : mistake,
    ...(source ? suggesting(source, { inExpression: expression, oninput }) : { oninput }), ...attributes,
  });
}

/** A list to choose from. It also holds the present value if that is none of its options. */
export function choice(form, place, title, options, { value = place.text, onPick = (picked) => write(place, picked) } = {}) {
  const pairs = asPairs(options);
  const known = pairs.find(([key]) => same(key, value));
  const element = select(labelOf(form, title), known ? pairs : [[value, value || 'Choose…'], ...pairs], known?.[0] ?? value, editing(form, onPick));
  return Object.assign(element, { disabled: place.shared, ariaInvalid: !known && mistakeAt(form, place) ? true : null });
}

export const removeButton = (form, place, noun, remove = () => place.remove()) => iconButton('close', `Remove ${labelOf(form, noun)}`, editing(form, remove), { disabled: place.shared });

/** Up, down and remove, for an item among its siblings. */
export function arrange(form, siblings, index, noun, remove) {
  const item = siblings[index];
  const name = `${noun} ${index + 1}`;
  const move = (glyph, first, possible) => iconButton(glyph, `Move ${labelOf(form, name)} ${glyph}`, editing(form, () => first.swapWithNext()), { disabled: !possible || item.shared });
  return h('span.arrange', move('up', siblings[index - 1], index > 0), move('down', item, index < siblings.length - 1), removeButton(form, item, name, remove));
}

/** Takes an item from a list, even from one that is required and written as its only item. */
export function clearItem(list, item) {
  if (item === list && list.required) list.set({ kind: 'list' });
  else item.clear();
}

/** A box for each text of a list, and a last one that adds what is typed in it. */
export function chips(form, list, title, options = {}) {
  const items = list.items.filter((item) => item.written.kind === 'text');
  const chip = (index, item) => h('span.item',
    box(form, list, `${title} ${index + 1}`, {
      placeholder: 'add', ...options, value: item?.text ?? '',
      onText(typed) {
        const now = list.items.filter((each) => each.written.kind === 'text')[index];
        if (now) now.set(text(typed));
        else if (typed) list.append(text(typed));
      },
    }),
    item && removeButton(form, item, `${title.toLowerCase()} ${index + 1}`, () => clearItem(list, item)));
  return h('div.row.items', [...items, null].map((item, index) => chip(index, item)));
}

export const row = (title, control, help) => h('div.setting', { 'data-id': title, title: help }, h('span.muted', title), control);

export const section = (title, actions, ...content) => h('section.stack', { 'data-id': title }, h('div.row.spread', h('h2', title), h('div.row', actions)), content);

/** A list whose choices are commands, each as [value, words, help]. */
export function menu(form, place, title, commands, onPick) {
  const label = labelOf(form, title);
  const onchange = ({ target }) => {
    const picked = target.value;
    target.value = '';
    onPick(picked);
  };
  // In a closed list, an arrow key would pick the first command at once.
  const onkeydown = (event) => {
    if (event.key !== 'ArrowDown' || !event.target.showPicker) return;
    event.preventDefault();
    event.target.showPicker();
  };
  return commands.length > 0 && h('select.menu', { 'aria-label': label, 'data-id': label, value: '', disabled: place.shared, onchange, onkeydown, ...adding },
    h('option', { value: '' }, `${title}…`), commands.map(([value, words, help]) => h('option', { value, title: help }, words)));
}
