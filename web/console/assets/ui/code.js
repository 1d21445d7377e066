// SQL on show, with its Copy button and its choice of dialect.
import { h } from '../lib/dom.js';
import { highlight } from '../lib/highlight.js';
import { button, select } from './controls.js';
import { toast } from './states.js';

const products = { duckdb: 'DuckDB', postgres: 'PostgreSQL', mysql: 'MySQL', mariadb: 'MariaDB', sqlserver: 'SQL Server', snowflake: 'Snowflake', trino: 'Trino' };

export const dialectSwitch = (project, value, onPick) => select('Dialect',
  [['', 'This connection'], ...project.dialects.map((name) => [name, products[name] ?? name])], value, onPick);

export function sqlBlock(sql) {
  const copy = async ({ currentTarget }) => {
    try {
      await navigator.clipboard.writeText(sql);
      toast('Copied');
    } catch {
      // Browsers keep the clipboard from pages that come over plain HTTP from another machine.
      getSelection().selectAllChildren(currentTarget.parentNode.querySelector('code'));
      toast('Selected: press Ctrl+C to copy');
    }
  };
  return h('div.sql', button('Copy', copy, { style: 'small', glyph: 'copy' }), h('pre.scroll', { tabindex: 0, 'data-id': 'sql' }, h('code', highlight(sql))));
}
