// Colours SQL. Each named group of the pattern is a class.
import { h } from './dom.js';

const keywords = `add all alter and as asc begin between by case cast column commit create cross default delete desc distinct drop else end
except exists false filter first from full group having if ilike in index inner insert intersect interval into is join key last lateral left like
limit matched merge not null nulls offset on or order outer over partition primary recursive replace returning right rollback rows schema select set
table temporary then top true truncate union update using values view when where with`.split(/\s+/).join('|');

const pattern = new RegExp([
  /(?<comment>--.*|\/\*[^]*?\*\/)/.source,
  /(?<string>'(?:[^']|'')*')/.source,
  /(?<name>"[^"]*"|`[^`]*`)/.source,
  `(?<keyword>(?<![.\\w])(?:${keywords})\\b)`,
  /(?<number>\b\d+(?:\.\d+)?\b)/.source,
  /(?<call>\b\w+(?=\())/.source,
].join('|'), 'gi');

// Past this many characters, colours cost more than they give.
const longest = 200_000;

export function highlight(text) {
  const parts = document.createDocumentFragment();
  let at = 0;
  for (const match of text.length > longest ? [] : text.matchAll(pattern)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    parts.append(text.slice(at, match.index), h(`span.code-${kind}`, match[0]));
    at = match.index + match[0].length;
  }
  parts.append(text.slice(at));
  return parts;
}
