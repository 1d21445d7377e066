// Tables: of things, and of a dataset's rows.
import { h } from '../lib/dom.js';
import { number } from '../lib/format.js';

/** A heading that starts with > is set to the right. */
export function table(headings, rows) {
  const classOf = (i) => (headings[i].startsWith('>') ? 'number' : '');
  return h('div.scroll', { 'data-id': 'table' }, h('table',
    h('thead', h('tr', headings.map((text, i) => h(`th.${classOf(i)}`, { scope: 'col' }, text.replace(/^>/, ''))))),
    h('tbody', rows.map((cells) => h('tr', cells.map((cell, i) => h(`td.${classOf(i)}`, cell)))))));
}

export const none = (text = '–') => h('span.muted', text);

export const rowCount = (rows) => (rows ? number(rows) : none('0'));

const longestCell = 500;

/** rows are arrays of text or null. links are arrays of the address for each cell that has one, and tones a class for each row. */
export function rowGrid(columns, rows, { links, tones = [] } = {}) {
  const classes = columns.map(({ type }) => (/^(integer|decimal|float)/.test(type) ? 'number' : ''));
  const linked = (text, href) => (/^https?:\/\//i.test(href) ? h('a', { href, target: '_blank', rel: 'noopener noreferrer' }, text) : text);
  const cell = (value, i, href) => (value === null ? h(`td.null.${classes[i]}`, 'NULL')
    : h(`td.${classes[i]}`, { title: value.length > 40 ? value.slice(0, 4 * longestCell) : null }, linked(value.slice(0, longestCell), href)));
  return h('div.scroll.grid', { tabindex: 0, role: 'region', 'aria-label': 'Rows', 'data-id': 'rows' }, h('table',
    h('thead', h('tr', columns.map(({ name, label, type }, i) => h(`th.${classes[i]}`, { scope: 'col', title: name }, label || name, h('small', type))))),
    h('tbody', rows.map((row, at) => h(`tr.${tones[at] ?? ''}`, row.map((value, i) => cell(value, i, links?.[at]?.[i])))))),
  rows.length === 0 && h('p.padded.muted', 'There are no rows.'));
}
