// The list of suggestions under one of the form's boxes. The arrow keys move in it, Enter or Tab picks and Escape closes.
import { fill, h } from '../lib/dom.js';

const most = 50;
const popup = h('div.suggestions', { id: 'suggestions', role: 'listbox', 'aria-label': 'Suggestions', popover: 'manual', onmousedown: (event) => event.preventDefault() });
let owner = null;
let active = -1;

function close() {
  owner?.removeAttribute('aria-activedescendant');
  owner = null;
  popup.remove();
}

addEventListener('scroll', ({ target }) => { if (owner && target !== popup && target !== owner) place(); }, { capture: true });
addEventListener('hashchange', close);

function place() {
  const { left, top, bottom } = owner.getBoundingClientRect();
  const fitsBelow = bottom + popup.offsetHeight < innerHeight;
  Object.assign(popup.style, { left: `${Math.max(Math.min(left, innerWidth - popup.offsetWidth - 8), 0)}px`, top: `${fitsBelow ? bottom + 2 : top - popup.offsetHeight - 2}px` });
}

/** Returns the stretch of a box that a suggestion would replace. */
function stretchOf(box, inExpression) {
  if (!inExpression) return [0, box.value.length];
  return [box.selectionStart - box.value.slice(0, box.selectionStart).match(/[\p{L}\p{N}_.]*$/u)[0].length, box.selectionStart];
}

async function open(box, source, inExpression) {
  const suggestions = await source(box.value);
  if (document.activeElement !== box) return;
  const [from, to] = stretchOf(box, inExpression);
  const typed = box.value.slice(from, to).toLowerCase();
  // What is typed is most likely the start of a column's own name, and next of its alias.
  const rank = ({ value }) => {
    const plain = value.toLowerCase().replaceAll('"', '');
    return [plain.split('.').at(-1).startsWith(typed), plain.startsWith(typed), plain.includes(typed)].indexOf(true);
  };
  const fitting = suggestions.filter((suggestion) => rank(suggestion) >= 0).sort((a, b) => rank(a) - rank(b)).slice(0, most);
  if (fitting.every(({ value }) => value.toLowerCase() === typed) || (inExpression && !typed)) return close();
  const pick = (value) => {
    box.setRangeText(value, ...stretchOf(box, inExpression), 'end');
    box.dispatchEvent(new CustomEvent('input', { detail: 'picked' }));
  };
  [owner, active] = [box, -1];
  // Everything outside a modal dialog is inert.
  (box.closest('dialog') ?? document.body).append(fill(popup, fitting.map(({ value, detail }, i) => h('div',
    { id: `suggestion-${i}`, role: 'option', onclick: () => pick(value) }, h('code', value), h('small', detail)))));
  popup.showPopover();
  place();
}

function onkeydown(event) {
  if (owner !== event.target) return;
  const options = [...popup.children];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    active = (Math.max(active, -Math.max(step, 0)) + step + options.length) % options.length;
    options.forEach((option, i) => { option.ariaSelected = i === active; });
    options[active].scrollIntoView({ block: 'nearest' });
    owner.setAttribute('aria-activedescendant', options[active].id);
  } else if (['Enter', 'Tab'].includes(event.key) && active >= 0) options[active].click();
  else if (event.key === 'Escape') close();
  else return;
  event.preventDefault();
}

/**
 * Returns the attributes of a box that suggests. source resolves to a list of {value, detail}.
 * In an expression a suggestion replaces the word before the caret, and otherwise the whole text.
 */
export function suggesting(source, { inExpression = false, oninput = () => {} } = {}) {
  return {
    'aria-autocomplete': 'list', 'aria-controls': popup.id, onkeydown, onblur: close,
    onclick: ({ target }) => { if (!target.value) open(target, source, inExpression); },
    oninput: (event) => {
      oninput(event);
      if (event.detail === 'picked') close();
      else open(event.target, source, inExpression);
    },
  };
}
