// Reads the JSON Schema of a space, from which the forms and the editor learn every key.

/**
 * Returns the ways in which a value may be written, each present only if it is allowed:
 * text ({choices, examples, boolean, free}), list (the schema of an item), object (a schema with properties),
 * pairs (the schema of the value under any name), and named (source or step).
 */
export function shapesOf(schema, shapes = {}) {
  const allows = (type) => schema.type?.includes(type);
  if (schema.$ref) shapes.named = schema.$ref.split('/').at(-1);
  else if (schema.anyOf) schema.anyOf.forEach((choice) => shapesOf(choice, shapes));
  else if (allows('array')) shapes.list ??= schema.items;
  else if (schema.properties) shapes.object = schema;
  else if (allows('object')) shapes.pairs = schema.additionalProperties;
  else shapes.text ??= { choices: schema.enum, examples: schema.examples, boolean: allows('boolean') && !allows('string'), free: allows('null') };
  return shapes;
}

/** Returns the schema of the mapping that some keys lead to, through any lists, or undefined. */
export function objectAt(root, keys, schema = root) {
  const shapes = shapesOf(schema);
  if (shapes.named) return objectAt(root, keys, root.$defs[shapes.named]);
  if (keys.length === 0) return shapes.object;
  const next = shapes.object?.properties[keys[0]] ?? shapes.pairs;
  return next && objectAt(root, keys.slice(1), next);
}
