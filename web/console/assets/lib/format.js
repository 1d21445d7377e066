// Spells numbers and times for people.
import { h } from './dom.js';

export const number = (value) => value.toLocaleString();

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;

export function duration(ms) {
  if (ms < 1) return '<1 ms';
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60e3) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60e3);
  return minutes < 60 ? `${minutes} min ${Math.floor(ms / 1000) % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** How long a run or a dataset took, or has taken so far. */
export const elapsed = ({ started_at: start, finished_at: end }) => (start ? duration((end ? Date.parse(end) : Date.now()) - Date.parse(start)) : '');

const relative = new Intl.RelativeTimeFormat('en', { numeric: 'auto' });

/** The day by the calendar here, and the time. */
function dayAndTime(text) {
  const [time, now] = [new Date(text), new Date()];
  const day = (date) => Date.UTC(date.getFullYear(), date.getMonth(), date.getDate()) / 864e5;
  const days = day(time) - day(now);
  const date = Math.abs(days) <= 1 ? relative.format(days, 'day')
    : time.toLocaleDateString(undefined, { weekday: 'short', day: 'numeric', month: 'short', year: time.getFullYear() === now.getFullYear() ? undefined : 'numeric' });
  return `${date} at ${time.toLocaleTimeString(undefined, { timeStyle: 'short' })}`;
}

export const clock = (time) => new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

export const when = (time) => h('time', { datetime: time, title: clock(time) }, dayAndTime(time));

setInterval(() => {
  for (const element of document.querySelectorAll('time')) element.textContent = dayAndTime(element.dateTime);
}, 15e3);
