// Buttons, choices, tabs and dialogs.
import { fill, h } from '../lib/dom.js';
import { icon } from './icons.js';
import { failure, loading } from './states.js';

/** style is further classes, such as 'primary.small'. */
export const button = (text, onclick, { style = '', glyph, ...attributes } = {}) => h(`button.button.${style}`,
  { type: 'button', 'data-id': text, onclick, ...attributes }, glyph && icon(glyph), text);

export const iconButton = (glyph, label, onclick, attributes) => h('button.quiet',
  { type: 'button', 'aria-label': label, title: label, 'data-id': label, onclick, ...attributes }, icon(glyph));

/** options are values, or [value, text] pairs. */
export const asPairs = (options) => options.map((option) => (Array.isArray(option) ? option : [option, option]));

export const select = (label, options, value, onPick) => h('select',
  { 'aria-label': label, 'data-id': label, value, onchange: (event) => onPick(event.target.value) },
  asPairs(options).map(([key, text]) => h('option', { value: key }, text)));

export const labelled = (text, control, help) => h('label.labelled', h('span', text), control, help && h('small', help));

/**
 * Returns a function that fills an element with what a promise gives. Only the newest call counts.
 * Focus passes to the control of the same name, or else to the last that is left. Asked quietly, it keeps the old content until then.
 */
export function loader(element) {
  let newest = 0;
  return async function load(make, { quietly } = {}) {
    const turn = ++newest;
    const focused = element.contains(document.activeElement) && (document.activeElement.dataset.id ?? 'nameless');
    if (!quietly) fill(element, loading());
    let content;
    try {
      content = await make();
    } catch (error) {
      content = failure(error, () => load(make));
    }
    if (turn !== newest) return;
    fill(element, content);
    if (!focused || !document.activeElement.matches('body, dialog')) return;
    const controls = [...element.querySelectorAll('button:enabled, [tabindex]')];
    (controls.find((control) => control.dataset.id === focused) ?? controls.at(-1))?.focus({ preventScroll: true });
  };
}

/**
 * panels maps each tab's name to a function that makes its content. Arrow keys move among the tabs.
 * A `reload` event makes the content again, if its tab is among those that can go stale.
 */
export function tabs(panels, first, onPick = () => {}, perishable = []) {
  const names = Object.keys(panels);
  const panel = h('div', { role: 'tabpanel' });
  const load = loader(panel);
  const pick = (name) => {
    buttons.forEach((tab, i) => Object.assign(tab, { ariaSelected: names[i] === name, tabIndex: names[i] === name ? 0 : -1 }));
    panel.ariaLabel = name;
    onPick(name);
    load(panels[name]);
  };
  const buttons = names.map((name, i) => h('button', {
    type: 'button', role: 'tab', 'data-id': name, onclick: () => pick(name),
    onkeydown: ({ key }) => {
      const next = buttons.at((i + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0)) % names.length);
      if (next === buttons[i]) return;
      next.focus();
      next.click();
    },
  }, name));
  pick(names.includes(first) ? first : names[0]);
  const onreload = () => perishable.includes(panel.ariaLabel) && load(panels[panel.ariaLabel], { quietly: true });
  return h('section.card.tabbed', { onreload }, h('div.tabs', { role: 'tablist' }, buttons), panel);
}

/** A modal form. It stays open and shows the error if submit fails. Without submit, it only tells. */
export function dialog(title, content, action, submit) {
  const problem = h('div');
  const submitter = h('button.button.primary', action);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (submitter.ariaBusy) return;
    submitter.ariaBusy = true;
    try {
      await submit?.();
      element.close();
    } catch (error) {
      fill(problem, failure(error));
    }
    submitter.ariaBusy = null;
  };
  const element = h('dialog', { 'aria-label': title, onclose: () => element.remove() }, h('form.stack', { onsubmit },
    h('h2', title), content, problem,
    h('div.row.end', submit && button('Cancel', () => element.close()), submitter)));
  document.body.append(element);
  element.showModal();
  return element;
}

export const closeDialogs = () => document.querySelectorAll('dialog').forEach((element) => element.close());
