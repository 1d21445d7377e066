// What the editor offers: keys, sources, columns and functions.
import { completeFromList, keywordCompletionSource, PostgreSQL, schemaCompletionSource } from '../codemirror/codemirror.js';
import { beforeSteps, sourcesOf } from './names.js';
import { objectAt } from './schema.js';
import { text } from './tree.js';
import { datasetIn, isSQL } from './workspace.js';

const word = /[\p{L}\p{N}_.]+/gu;
const columnOption = ({ name, type, spelling }) => ({ label: spelling.includes('"') ? name : spelling, apply: spelling, detail: type, type: 'property', boost: 2 });
const functionOptions = (names) => names.functions.map((name) => ({ label: name, apply: `${name}(`, detail: 'function', type: 'function' }));
const sourceOptions = (names) => names.sources.map((name) => ({ label: name, type: 'class' }));

function offer(context, options, pattern = /[\p{L}\p{N}_.]*$/u) {
  const typed = context.matchBefore(pattern);
  return typed.text || context.explicit ? { from: typed.from, options, validFor: /^[\p{L}\p{N}_]*$/u } : null;
}

/** Resolves to the columns of each table or dataset that a query names. The query need not be whole. */
async function tablesIn(query, names) {
  const known = new Set(names.sources.map((name) => name.toLowerCase()));
  const words = query.match(word) ?? [];
  const named = new Set(words.filter((name, i) => known.has(name.toLowerCase()) || (name.includes('.') && /^(from|join)$/i.test(words[i - 1]))));
  return Object.fromEntries(await Promise.all([...named].map(async (name) => [name, (await names.columnsOf({ from: text(name) })).map(columnOption)])));
}

/** Returns the keys that enclose the cursor, by the indents of the lines above it. */
function keysAbove({ state, pos }) {
  const keys = [];
  const current = state.doc.lineAt(pos);
  let depth = current.text.slice(0, pos - current.from).match(/^[ -]*/)[0].length;
  for (let number = current.number - 1; number > 0 && depth > 0; number--) {
    const [, indent, key] = state.doc.line(number).text.match(/^([ -]*)"?([^\s#"][^:"]*)"?:/) ?? [];
    if (key === undefined || indent.length >= depth) continue;
    keys.unshift(key);
    depth = indent.length;
  }
  return keys;
}

async function inYAML(context, draft, keys) {
  const { names } = draft.workspace;
  const line = context.matchBefore(/.*/).text;
  const properties = /^[ -]*\w*$/.test(line) && objectAt(names.schema, keys)?.properties;
  if (properties) return offer(context, Object.entries(properties).map(([key, { description }]) => ({ label: key, apply: `${key}: `, info: description, type: 'keyword' })));
  if (/\b(from|table|dataset|inner|left|right|full|cross|semi|anti|lookup): *[\w.]*$/.test(line)) return offer(context, sourceOptions(names));
  if (keys[0] !== 'datasets' || keys.length < 2 || !draft.tree) return null;
  const dataset = datasetIn(draft, keys[1]);
  const sources = sourcesOf(dataset);
  const found = await Promise.all([
    names.sourceColumns(sources), names.sourceColumns(sources, sources.length === 1),
    ...[[], dataset.at('steps').items].map((steps) => names.columnsAfter(beforeSteps(dataset), steps)),
  ]);
  const inQuery = Object.values(await tablesIn(dataset.at('from').at('sql').text, names));
  const columns = new Map([...found.flat().map(columnOption), ...inQuery.flat()].map((option) => [option.apply, option]));
  return offer(context, [...columns.values(), ...functionOptions(names)]);
}

async function inQuery(context, names) {
  const tables = await tablesIn(context.state.doc.toString(), names);
  if (context.matchBefore(/\.[\p{L}\p{N}_]*$/u)) {
    return schemaCompletionSource({ dialect: PostgreSQL, schema: { ...Object.fromEntries(names.sources.map((name) => [name, []])), ...tables } })(context);
  }
  const columns = new Map(Object.values(tables).flat().map((option) => [option.apply, option]));
  return completeFromList([...columns.values(), ...sourceOptions(names), ...functionOptions(names)])(context);
}

/** Returns the sources of completions for a draft's editor. */
export function completions(draft, path) {
  if (!isSQL(path)) return [(context) => inYAML(context, draft, keysAbove(context))];
  const inHeader = ({ state, pos }) => /^\s*\/\*---(?![^]*---\*\/)/.test(state.sliceDoc(0, pos));
  const keywords = keywordCompletionSource(PostgreSQL, false, (label, type) => ({ label, type, boost: -50 }));
  return [
    (context) => (inHeader(context) ? inYAML(context, draft, ['datasets', path, ...keysAbove(context)]) : inQuery(context, draft.workspace.names)),
    keywords,
  ];
}
