// Line icons on a 16 by 16 grid.
import { svg } from '../lib/dom.js';

const ring = 'M14.2 8A6.2 6.2 0 1 1 1.8 8a6.2 6.2 0 0 1 12.4 0';

const shapes = {
  succeeded: `${ring}M5.3 8.2l1.9 1.9 3.5-3.9`,
  failed: `${ring}M5.8 5.8l4.4 4.4m0-4.4-4.4 4.4`,
  running: 'M14.2 8A6.2 6.2 0 1 1 8 1.8',
  pending: `${ring}M8 4.8V8l2 1.4`,
  cancelled: `${ring}M3.7 3.7l8.6 8.6`,
  skipped: `${ring}M5.3 8h5.4`,
  unchanged: `${ring}M5.5 6.6h5m-5 2.8h5`,
  rolled_back: 'M5.5 2.5l-3 3 3 3m-3-3h7a4 4 0 0 1 0 8H6',
  play: 'M4.5 2.8v10.4L13 8z',
  stop: 'M4 4h8v8H4z',
  plus: 'M8 3v10M3 8h10',
  minus: 'M3 8h10',
  graph: 'M1.5 2.5h4v3.5h-4zm0 7.5h4v3.5h-4zm9-3.75h4v3.5h-4zM5.5 4.25C8.5 4.25 7.5 8 10.5 8c-3 0-2 3.75-5 3.75',
  incomplete: `${ring}M8 5v3.5m0 2.4v.1`,
  close: 'M4 4l8 8m0-8-8 8',
  up: 'M8 13V3M4 7l4-4 4 4',
  down: 'M8 3v10M4 9l4 4 4-4',
  right: 'M6 3.5 10.5 8 6 12.5',
  star: 'M8 1.8l1.9 4 4.3.6-3.1 3 .7 4.3L8 11.7l-3.8 2 .7-4.3-3.1-3 4.3-.6z',
  search: 'M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0m-1.2 3.3L14 14',
  copy: 'M5.5 5.5h8v8h-8zm-3 5v-8h8',
  edit: 'M2.5 13.5l.7-3.2 7.8-7.8 2.5 2.5-7.8 7.8zm7-9.5L12 6.5',
  theme: `${ring}M8 1.8v12.4M8 5h5.3M8 8h6M8 11h5.3`,
  warning: 'M8 2l6.5 11.5h-13zm0 4.5v3m0 2v.1',
  key: 'M8 10.5a3 3 0 1 1-6 0 3 3 0 0 1 6 0m-.8-2.2L13 2.5m-2 2 2 2',
  lock: 'M3.5 7h9v6.5h-9zm2 0V5a2.5 2.5 0 0 1 5 0v2',
  table: 'M2 3h12v10H2zm0 3.5h12m-8 0V13',
  dataset: 'M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3',
  file: 'M3.5 2H9l3.5 3.5V14h-9zM9 2v3.5h3.5',
  url: `${ring}M2 8h12M8 1.8c-3.3 3.6-3.3 8.8 0 12.4 3.3-3.6 3.3-8.8 0-12.4`,
  sql: 'M5.5 4.5 2 8l3.5 3.5m5-7L14 8l-3.5 3.5',
  calendar: 'M2.5 3.5h11v10h-11zm0 3h11M5.5 2v3m5-3v3',
  push: 'M8 2v8M5 7l3 3 3-3M2.5 11v2.5h11V11',
};

export const icon = (name) => svg(`svg.icon.icon-${name}`, { viewBox: '0 0 16 16', 'aria-hidden': true }, svg('path', { d: shapes[name] }));
