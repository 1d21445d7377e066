// The form of a space's own settings, with its schedule first.
import { h } from '../lib/dom.js';
import { box, choice, offering, row, section } from './controls.js';
import { settings } from './settings.js';
import { text } from './tree.js';

const weekdays = [['mon', 'Monday'], ['tue', 'Tuesday'], ['wed', 'Wednesday'], ['thu', 'Thursday'], ['fri', 'Friday'], ['sat', 'Saturday'], ['sun', 'Sunday']];

/** Each kind has a title, a schedule to start from, and a part for each word after its first. */
const kinds = {
  '': ['Only when started', ''],
  every: ['At an interval', 'every 1h', 'Interval'],
  daily: ['Daily', 'daily 02:00', 'Time'],
  weekly: ['Weekly', 'weekly mon 06:00', 'Weekday', 'Time'],
  monthly: ['Monthly', 'monthly 1 06:00', 'Day of the month', 'Time'],
  upstream: ['After the spaces that it reads', 'upstream'],
  cron: ['By a cron expression', '0 2 * * *'],
};

function scheduleRows(form, schedule) {
  const words = () => schedule.text.split(/\s+/);
  const first = words()[0].toLowerCase();
  const kind = !schedule.written ? '' : first && first in kinds ? first : 'cron';
  const [, , ...parts] = kinds[kind];
  const part = (title, index) => {
    const value = words()[index + 1] ?? '';
    // A blank would move the later words up.
    const onText = (typed) => schedule.set(text(Object.assign(words(), { [index + 1]: typed.replaceAll(' ', '') || '?' }).join(' ')));
    if (title === 'Weekday') return choice(form, schedule, title, weekdays, { value, onPick: onText });
    return box(form, schedule, title, { value: value === '?' ? '' : value, onText, placeholder: { Interval: '15m, 6h or 1d', Time: '02:30' }[title] ?? '1' });
  };
  const onPick = (picked) => (picked ? schedule.set(text(kinds[picked][1])) : schedule.clear());
  return h('div.stack.tight',
    row('Runs', choice(form, schedule, 'Runs', Object.entries(kinds).map(([key, [title]]) => [key, title]), { value: kind, onPick })),
    kind === 'cron' && row('Cron', box(form, schedule.with({ required: true }), 'Cron', { placeholder: 'minute hour day month weekday' })),
    parts.map((title, index) => row(title, part(title, index))));
}

export function spaceSections(form, space) {
  return [
    section('Schedule', null, scheduleRows(form, space.at('schedule')),
      row('Time zone', box(form, space.at('timezone'), 'Time zone', { placeholder: 'UTC', suggest: offering(Intl.supportedValuesOf('timeZone')) }))),
    section('Space', null, settings(form, space, form.names.schema, {
      shown: ['description', 'connection', 'schema', 'retries', 'timeout', 'undo'], skip: ['datasets', 'schedule', 'timezone'],
      controls: { undo: (undo) => box(form, undo, 'Keep undo for', { placeholder: 'no undo, or a time such as 7d' }) },
    })),
  ];
}
