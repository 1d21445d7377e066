// A bar for each run, oldest first. Each bar is a link, and says its values in words.
import { h } from '../lib/dom.js';

/**
 * Each bar has an href, a title, and parts: [class, value] pairs that stack.
 * spell words the axis, ends are the labels of the first and last bar, and legend has [class, text] pairs.
 */
export function barChart({ title, bars, spell, ends, legend }) {
  const most = Math.max(1, ...bars.map(({ parts }) => parts.reduce((sum, [, value]) => sum + value, 0)));
  return h('figure.chart', { 'aria-label': title },
    h('figcaption.row.spread', h('h2', title), h('span.row.muted', legend.map(([kind, text]) => h(`span.legend.${kind}`, text)))),
    h('div.axis', h('span', spell(most)), h('span', '0')),
    h('div.bars', bars.map((bar) => h('a', { href: bar.href, title: bar.title, 'aria-label': bar.title },
      bar.parts.filter(([, value]) => value > 0).map(([kind, value]) => h(`span.${kind}`, { style: { height: `${(100 * value) / most}%` } }))))),
    h('div.ends.row.spread', ends.map((end) => h('span', end))));
}
