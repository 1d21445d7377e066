import { api } from '../lib/api.js';
import { search as findDatasets } from '../lib/datasets.js';
import { fill, h } from '../lib/dom.js';
import { count, elapsed, number, when } from '../lib/format.js';
import { remember, to } from '../lib/links.js';
import { live } from '../lib/live.js';
import { checkFileName } from '../lib/text.js';
import { button, dialog, iconButton, labelled } from '../ui/controls.js';
import { icon } from '../ui/icons.js';
import { runButton } from '../ui/run-button.js';
import { heading } from '../ui/shell.js';
import { empty } from '../ui/states.js';
import { badge, isActive, nextRun } from '../ui/status.js';
import { none, table } from '../ui/table.js';

const mostMatches = 5;

function askForSpace() {
  const name = h('input', { name: 'space', required: true, autocomplete: 'off' });
  dialog('New space', labelled('Name', name, 'Letters, digits, - and _. A space is one YAML file of datasets that run together.'), 'Continue', () => {
    checkFileName(name.value.trim());
    location.hash = to.newDataset(name.value.trim());
  });
}

export async function spacesPage(page) {
  page.title('Spaces');
  const storeName = `quern.favourites.${page.project.name}`;
  const favourites = new Set(JSON.parse(localStorage.getItem(storeName) ?? '[]'));
  const newSpace = () => button('New space', askForSpace, { style: 'primary', glyph: 'plus' });
  const search = h('input', {
    type: 'search', placeholder: 'Search spaces and datasets', 'aria-label': 'Search', value: page.query.get('q') ?? '',
    oninput: () => { remember('q', search.value); render(); },
  });
  const list = h('section.card.spaces');
  const tally = h('span.row.muted');
  let spaces = [];
  let datasets = [];
  let names;

  function star({ name }) {
    return iconButton('star', `Favourite ${name}`, () => {
      if (!favourites.delete(name)) favourites.add(name);
      localStorage.setItem(storeName, JSON.stringify([...favourites]));
      render();
    }, { 'aria-pressed': favourites.has(name) });
  }

  function row(space, found = []) {
    const last = space.last_run;
    return [
      h('div.row.named', star(space), h('div',
        h('a.name', { href: to.space(space.name), 'data-id': space.name }, space.name), h('small', space.description),
        found.length > 0 && h('div.row', found.slice(0, mostMatches).map(({ name, label }) => h('a.tag', { href: to.dataset(space.name, name) }, label ? `${name}: ${label}` : name)),
          found.length > mostMatches && h('small', `and ${number(found.length - mostMatches)} more`)))),
      last ? h('a', { href: to.run(space.status_run), 'data-id': `last ${space.name}` }, badge(space.status)) : none('Never run'),
      last ? [when(last.started_at), h('small', elapsed(last))] : none(),
      [nextRun(space), space.next_run && h('small', space.schedule)],
      number(space.dataset_names.length),
      runButton(space.name, { style: 'small', 'aria-label': `Run ${space.name}`, 'data-id': `run ${space.name}`, disabled: isActive(last?.status) }),
    ];
  }

  function render() {
    const matches = (text) => text.toLowerCase().includes(search.value.trim().toLowerCase());
    const found = Map.groupBy(search.value.trim() ? findDatasets(datasets, search.value) : [], (dataset) => dataset.space);
    const shown = spaces.filter((space) => found.has(space.name) || [space.name, space.description].some(matches))
      .sort((a, b) => favourites.has(b.name) - favourites.has(a.name));
    const failed = spaces.filter((space) => space.status === 'failed').length;
    fill(tally, count(spaces.length, 'space'), failed > 0 && h('span.badge.is-failed', icon('failed'), `${failed} failed`));
    if (spaces.length === 0) fill(list, empty('No spaces yet', 'A space is a set of datasets that run together. Create one, and pick a table to start from.', newSpace()));
    else if (shown.length === 0) fill(list, empty('Nothing matches', `No space or dataset has “${search.value}” in its name, label or description.`));
    else fill(list, table(['Space', 'Status', 'Last run', 'Next run', '>Datasets', '>'], shown.map((space) => row(space, found.get(space.name)))));
  }

  await live('spaces', page.signal, (answer) => {
    ({ spaces } = answer);
    // The search needs labels and tables too, which are read again only when the datasets change.
    const now = JSON.stringify(spaces.map((space) => space.dataset_names));
    if (now !== names) api('graph', { signal: page.signal }).then((graph) => { ({ datasets } = graph); render(); }, () => { names = null; });
    names = now;
    render();
    return spaces.some((space) => isActive(space.last_run?.status));
  });
  fill(page.root, heading({ title: 'Spaces', actions: newSpace() }), h('div.row.spread', h('label.search', icon('search'), search), tally), list);
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target.closest('input')) return;
    event.preventDefault();
    search.focus();
  }, { signal: page.signal });
}
