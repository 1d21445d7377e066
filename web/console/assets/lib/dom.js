// Builds elements. A string always becomes text, never markup.

/** h('a.button', {href}, 'Text'): attributes are optional, and on* attributes are listeners. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split('.');
  return build(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split('.');
  return build(document.createElementNS('http://www.w3.org/2000/svg', tag), classes, rest);
}

/** The listeners that each element was built with, for patch to exchange. */
const listeners = new WeakMap();

function listen(element, pairs) {
  for (const pair of listeners.get(element) ?? []) element.removeEventListener(...pair);
  for (const pair of pairs) element.addEventListener(...pair);
  listeners.set(element, pairs);
}

function build(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  element.append(...nodes(rest));
  listen(element, Object.entries(attributes).filter(([name]) => name.startsWith('on')).map(([name, listener]) => [name.slice(2), listener]));
  for (const [name, value] of Object.entries(attributes).filter(([name]) => !name.startsWith('on'))) {
    if (name === 'style') Object.assign(element.style, value);
    else if (name === 'value' || name === 'checked') element[name] = value;
    else if (name.startsWith('aria-') && typeof value === 'boolean') element.setAttribute(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? '' : value);
  }
  return element;
}

const nodes = (children) => children.flat(Infinity).filter((child) => child !== false && child != null && child !== '');

/** Replaces an element's children. Focus, caret and scrolling pass to the new element with the same data-id. */
export function fill(parent, ...children) {
  const active = parent.contains(document.activeElement) ? document.activeElement : null;
  const find = (old) => old?.dataset.id && parent.querySelector(`[data-id="${CSS.escape(old.dataset.id)}"]`);
  const scrolled = [...parent.querySelectorAll('.scroll[data-id]')].map((old) => [old, old.scrollLeft, old.scrollTop]);
  const caret = active?.selectionStart == null ? null : [active.selectionStart, active.selectionEnd];
  parent.replaceChildren(...nodes(children));
  for (const [old, left, top] of scrolled) find(old)?.scrollTo(left, top);
  const heir = find(active);
  if (heir) {
    heir.focus({ preventScroll: true });
    if (caret) heir.setSelectionRange(...caret);
  }
  return parent;
}

/**
 * Is fill for children that are drawn again and again. It changes the elements that are there to match, so a caret,
 * an open list or a click under way is not disturbed. Elements pair up by their tag and data-id, in order.
 * Listeners must act on their event's target, since the element that they were built with may be dropped.
 */
export function patch(parent, ...children) {
  patchChildren(parent, [...h('div', children).childNodes]);
  return parent;
}

function patchChildren(parent, wanted) {
  const identity = (node) => `${node.nodeName} ${node.dataset?.id}`;
  const unused = Map.groupBy(parent.childNodes, identity);
  const pairs = wanted.map((node) => [unused.get(identity(node))?.shift(), node]);
  for (const old of [...unused.values()].flat()) old.remove();
  let next = parent.firstChild;
  for (const [old, node] of pairs) {
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? node, next);
    if (old) patchNode(old, node);
  }
}

function patchNode(old, node) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
    return;
  }
  const { value, checked } = node;
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name) && name !== 'aria-activedescendant') old.removeAttribute(name);
  for (const { name, value } of node.attributes) {
    // The content policy refuses a style attribute.
    if (name === 'style') old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  listen(old, listeners.get(node) ?? []);
  patchChildren(old, [...node.childNodes]);
  if (!old.matches('input, textarea, select')) return;
  old.checked = checked;
  // Someone who has typed a space is about to type the next word.
  if (old === document.activeElement ? old.value.trim() !== value.trim() : old.value !== value) old.value = value;
}
