// The bar at the top, and the notice about edits that are not in force.
import { session } from '../lib/api.js';
import { fill, h, patch } from '../lib/dom.js';
import { clock } from '../lib/format.js';
import { live, staleness } from '../lib/live.js';
import { capital } from '../lib/text.js';
import { icon } from './icons.js';
import { mistakeList, notice } from './states.js';

const bar = document.getElementById('bar');
const notices = document.getElementById('notices');
const themeName = 'quern.theme';

document.documentElement.dataset.theme = localStorage.getItem(themeName) ?? '';

staleness.onChange = (stale) => {
  document.body.classList.toggle('offline', Boolean(stale));
  patch(document.getElementById('stale'), stale && [icon('warning'), h('span',
    h('strong', 'This page is out of date. '), `It is as of ${clock(stale.since)}, and will catch up by itself. ${capital(stale.reason)}`)]);
};

function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (document.documentElement.dataset.theme || system) === 'dark' ? 'light' : 'dark';
  document.documentElement.dataset.theme = next === system ? '' : next;
  localStorage.setItem(themeName, document.documentElement.dataset.theme);
}

export function clearShell() {
  fill(bar);
  fill(notices);
}

/** Resolves to the project. */
export function showShell(path, signal) {
  const section = path.match(/^\/(graph|runs|diff)?/)?.[0];
  const link = (to, text) => h('a', { href: `#${to}`, 'aria-current': to === section ? 'page' : null }, text);
  return live('project', signal, (project) => {
    fill(bar,
      h('a.brand', { href: '#/', 'aria-label': 'Quern' }, h('img', { src: 'console/icon.svg', alt: '' }), h('span', 'Quern')),
      h('span.project', project.name), project.environment && h('span.tag', project.environment),
      h('nav', { 'aria-label': 'Main' }, link('/', 'Spaces'), link('/graph', 'Graph'), link('/runs', 'Runs'), link('/diff', 'Diff')),
      h('button.quiet', { type: 'button', onclick: switchTheme, 'aria-label': 'Switch between light and dark', title: 'Light or dark' }, icon('theme')),
      h('button.quiet', { type: 'button', onclick: () => session.close() }, 'Sign out'));
    fill(notices, project.mistakes.length > 0
      && notice('warning', 'An edit is not in force. The last good definition runs until the server restarts.', mistakeList(project.mistakes)));
  });
}

/** crumbs are [text, href] pairs. */
export function heading({ crumbs = [], title, beside, text, actions }) {
  return h('div.heading',
    h('div',
      crumbs.length > 0 && h('nav.crumbs', { 'aria-label': 'Breadcrumb' }, crumbs.map(([name, href]) => [h('a', { href }, name), icon('right')])),
      h('div.row', h('h1', title), beside), text && h('p', text)),
    h('div.row', actions));
}

/** Each fact is a [name, value] pair. */
export const facts = (...pairs) => h('dl.facts.card', pairs.map(([name, value]) => h('div', h('dt', name), h('dd', value))));
