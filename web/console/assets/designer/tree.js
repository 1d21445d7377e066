// A file's YAML as the server reads it, and the edits that change it. A node is {kind, key, text, items}.

export const text = (value) => ({ kind: 'text', text: value });

/** With block set, each item gets a line of its own. */
export const list = (items, block = false) => ({ kind: 'list', items: items.map((item) => ({ ...item, key: undefined })), block });

export const map = (entries, block = false) => ({ kind: 'map', items: Object.entries(entries).map(([key, value]) => ({ ...value, key })), block });

export const isBlank = (node) => !node?.text && !node?.items?.length;

/** Returns the tree that the server will give after an edit. */
export function edited(node, edit, [at, ...rest] = edit.path) {
  if (at === undefined) return { ...edit.value, key: node.key };
  const items = [...node.items];
  if (rest.length > 0 || edit.action === 'replace') items[at] = edited(items[at], edit, rest);
  else if (edit.action === 'add') items.splice(at + 1, 0, edit.value);
  else if (edit.action === 'rename') items[at] = { ...items[at], key: edit.key };
  else if (edit.action === 'swap') items.splice(at, 2, items[at + 1], items[at]);
  else items.splice(at, 1);
  return { ...node, items };
}

/** Returns the path of the last entry that starts at or before a place in the text. */
export function pathAt(node, { line, column = 1 }) {
  const at = (node.items ?? []).findLastIndex((item) => !item.shared && (item.line < line || (item.line === line && item.column <= column)));
  return at < 0 ? [] : [at, ...pathAt(node.items[at], { line, column })];
}
