// What a page shows in place of its content, or beside it: waiting, nothing, an error, a passing word.
import { h } from '../lib/dom.js';
import { capital } from '../lib/text.js';
import { icon } from './icons.js';

export const loading = () => h('div.loading', { role: 'status' }, icon('running'), 'Loading…');

export const empty = (title, text, ...actions) => h('div.empty', h('span.emblem', icon('dataset')), h('h2', title), h('p', text), actions);

export const notice = (kind, title, ...content) => h(`div.notice.is-${kind}`, { role: kind === 'failed' ? 'alert' : null },
  icon(kind === 'failed' ? 'failed' : 'warning'), h('div', h('strong', title), content));

/** onPick, if given, makes each place a button. */
export function mistakeList(mistakes, onPick) {
  return h('ul.mistakes', mistakes.map((mistake) => {
    const place = [mistake.file, mistake.line, mistake.column].filter(Boolean).join(':');
    return h('li',
      place && (onPick ? h('button.link', { type: 'button', onclick: () => onPick(mistake) }, h('code', place)) : h('code', place)),
      h('span', mistake.message), mistake.hint && h('span.hint', mistake.hint));
  }));
}

/** retry adds a button that calls it, and onPick is mistakeList's. */
export function failure(error, retry, onPick) {
  const title = error.mistakes?.length ? 'The definition has mistakes' : { 409: 'Not possible just now', 503: 'Try again in a moment' }[error.status] ?? 'That did not work';
  return notice('failed', title,
    error.mistakes?.length ? mistakeList(error.mistakes, onPick) : h('p.verbatim', error.message),
    retry && h('button.button.small', { type: 'button', onclick: retry }, 'Try again'));
}

export function toast(text) {
  const element = h('div.toast', text);
  document.getElementById('toasts').replaceChildren(element);
  setTimeout(() => element.remove(), 3000);
}

export const toastError = (error) => toast(capital(error.message));
