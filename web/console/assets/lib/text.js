// Words and names.

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Names ignore case. */
export const same = (a, b) => a.toLowerCase() === b.toLowerCase();

/** The server's rule for the name of a new space or file. */
export function checkFileName(name) {
  if (!/^[\p{L}\p{N}_]([\p{L}\p{M}\p{N}_ -]{0,58}[\p{L}\p{M}\p{N}_])?$/u.test(name)) throw new Error('The name of a new file is up to 60 letters, digits, spaces, - and _.');
}
