import { path } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { when } from '../lib/format.js';
import { to } from '../lib/links.js';
import { live } from '../lib/live.js';
import { graph } from '../ui/graph.js';
import { icon } from '../ui/icons.js';
import { runButton } from '../ui/run-button.js';
import { runOptionsButton } from '../ui/run-options.js';
import { facts, heading } from '../ui/shell.js';
import { empty } from '../ui/states.js';
import { badge, isActive, nextRun } from '../ui/status.js';
import { none, table } from '../ui/table.js';

function datasetTable(space) {
  return h('section.card', table(['Dataset', 'Status', 'Target option', 'Reads'], space.datasets.map((dataset) => [
    [h('a.name', { href: to.dataset(space.name, dataset.name), 'data-id': dataset.name }, dataset.name), h('small', dataset.description || dataset.label)],
    dataset.enabled && dataset.status ? h('a', { href: to.run(dataset.status_run) }, badge(dataset.status)) : none(dataset.enabled ? 'Never run' : 'Switched off'),
    h('code', dataset.transitory ? 'transitory' : dataset.option),
    h('span.muted.clipped', dataset.reads.map((read) => read.name).join(', ')),
  ])));
}

export function spacePage(page, name) {
  page.title(name);
  return live(path`spaces/${name}`, page.signal, (space) => {
    const last = space.last_run;
    const active = isActive(last?.status);
    const add = (style) => h(`a.button.${style}`, { href: to.newDataset(space.name), 'data-id': 'New dataset' }, icon('plus'), 'New dataset');
    patch(page.root,
      heading({
        crumbs: [['Spaces', '#/']], title: space.name, text: space.description,
        beside: space.status && h('a', { href: to.run(space.status_run) }, badge(space.status)),
        actions: [
          h('a.button', { href: to.runs(space.name), 'data-id': 'History' }, icon('pending'), 'History'),
          h('a.button', { href: to.design(space.name), 'data-id': 'Design' }, icon('edit'), 'Design'),
          h('a.button', { href: to.graph(space.name), 'data-id': 'Graph' }, icon('graph'), 'Graph'),
          add(''), runOptionsButton(space.name, '', { disabled: space.datasets.length === 0 }),
          runButton(space.name, { disabled: active || space.datasets.length === 0 }),
        ],
      }),
      facts(
        ['Last run', last ? h('a', { href: to.run(last.id), 'data-id': 'last' }, `Run ${last.id}, `, when(last.started_at)) : none('Never')],
        ['Next run', nextRun(space)],
        ['Schedule', space.schedule ? [space.schedule, ' ', space.next_run && none(space.timezone)] : none()],
        ['Connection', space.connection], ['File', space.file]),
      space.datasets.length > 0 ? [graph(space.datasets.map((dataset) => ({ ...dataset, space: space.name }))), datasetTable(space)]
        : h('section.card', empty('No datasets yet', 'A dataset reads a table or a file, changes its rows, and loads them into a table.', add('primary'))));
    return active;
  });
}
