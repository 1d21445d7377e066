// Stored rows, a page at a time.
import { api } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { number } from '../lib/format.js';
import { repeatable } from '../lib/pointer.js';
import { button, loader } from './controls.js';
import { none, rowGrid } from './table.js';

const pageRows = 100;

/** where ends in ? or &. The first page's failure is the caller's. The element reads its page again on a `reload` event. */
export async function pagedRows(where, signal) {
  let shown = 0;
  const element = h('div.paged', { onreload: () => load(() => pageAt(shown), { quietly: true }) });
  const load = loader(element);
  const pageAt = async (offset) => {
    const { columns, rows, next, links } = await api(`${where}text=true&limit=${pageRows}&offset=${offset}`, { signal });
    const inOrder = (object) => columns.map(({ name }) => (Object.hasOwn(object, name) ? object[name] : null));
    // Changed rows say whether each is from before the run or after it.
    const tones = rows.map((row) => (row.quern_side ? `side-${row.quern_side}` : ''));
    shown = offset;
    return [
      rowGrid(columns.map((column) => (column.name === 'quern_side' ? { ...column, label: 'Row', type: '' } : column)), rows.map(inOrder), { links: links?.map(inOrder), tones }),
      h('div.foot.row.spread', none(rows.length ? `Rows ${number(offset + 1)} to ${number(offset + rows.length)}` : ''), h('div.row',
        button('Previous', () => load(() => pageAt(Math.max(offset - pageRows, 0))), { style: 'small', disabled: offset === 0, ...repeatable }),
        button('Next', () => load(() => pageAt(offset + rows.length)), { style: 'small', disabled: !next, ...repeatable }))),
    ];
  };
  return fill(element, await pageAt(0));
}
