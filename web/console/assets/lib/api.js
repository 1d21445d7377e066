// Calls the REST API with the user's key. The key is never a cookie, so no other site can make the browser send it.

const keyName = 'quern.key';
const otherTabs = new BroadcastChannel(keyName);

function forgetKey() {
  sessionStorage.removeItem(keyName);
  localStorage.removeItem(keyName);
  session.onClose();
}

export const session = {
  get key() { return sessionStorage.getItem(keyName) ?? localStorage.getItem(keyName); },
  open(key, remember) { (remember ? localStorage : sessionStorage).setItem(keyName, key); },
  /** Signs out in every tab. */
  close() {
    forgetKey();
    otherTabs.postMessage('closed');
  },
  onClose() {},
};

otherTabs.onmessage = forgetKey;

/** Spells a path whose ${parts} may hold any character. */
export const path = (strings, ...parts) => String.raw(strings, ...parts.map(encodeURIComponent));

/** A header holds bytes. Mail and chat programs put invisible characters into what is copied, and no key has those. */
const asHeader = (key) => Array.from(new TextEncoder().encode(key.replace(/[\p{Cc}\p{Cf}]/gu, '').trim()), (byte) => String.fromCharCode(byte)).join('');

/** Fails with an Error that has the problem's status and mistakes, and is `refused` if it comes from Quern and not from a proxy. */
export async function api(where, { method = 'GET', body, signal, key, headers } = {}) {
  const sent = key ?? session.key;
  let response, answer;
  try {
    response = await fetch(`api/v1/${where.replace(/^\/api\/v1\//, '')}`, {
      method, signal, body: body && JSON.stringify(body),
      headers: { ...headers, Authorization: `Bearer ${asHeader(sent ?? '')}`, 'Content-Type': 'application/json' },
    });
    answer = await (response.headers.get('Content-Type')?.includes('json') ? response.json() : response.text());
  } catch (error) {
    throw signal?.aborted ? error : new Error('The server does not answer. Is quern serve still running?');
  }
  if (response.ok) return answer;
  if (response.status === 401 && key === undefined && sent === session.key) forgetKey();
  throw Object.assign(new Error(answer.detail ?? `The server answered with status ${response.status}.`),
    { status: response.status, refused: 'detail' in Object(answer), mistakes: answer.mistakes ?? [] });
}
