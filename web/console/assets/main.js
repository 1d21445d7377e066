// Chooses the page that the address names.
import { designerPage } from './designer/page.js';
import { session } from './lib/api.js';
import { fill, h } from './lib/dom.js';
import { capital } from './lib/text.js';
import { datasetPage } from './pages/dataset.js';
import { diffPage } from './pages/diff.js';
import { graphPage } from './pages/graph.js';
import { runPage } from './pages/run.js';
import { runsPage } from './pages/runs.js';
import { signInPage } from './pages/sign-in.js';
import { spacePage } from './pages/space.js';
import { spacesPage } from './pages/spaces.js';
import { closeDialogs } from './ui/controls.js';
import { clearShell, showShell } from './ui/shell.js';
import { empty, failure, loading } from './ui/states.js';

const routes = [
  [/^\/$/, spacesPage],
  [/^\/spaces\/([^/]+)$/, spacePage],
  [/^\/spaces\/([^/]+)\/datasets\/([^/]+)$/, datasetPage],
  [/^\/spaces\/([^/]+)\/design$/, designerPage],
  [/^\/graph$/, graphPage],
  [/^\/diff$/, diffPage],
  [/^\/runs$/, runsPage],
  [/^\/runs\/(\d+)$/, runPage],
];

const main = document.getElementById('page');
let leaving = new AbortController();
let shownPath;
let signedIn = false;

function notFoundPage(page, reason = 'The link may be old or mistyped.') {
  page.title('Not found');
  fill(page.root, empty('Not found', reason, h('a.button', { href: '#/' }, 'See all spaces')));
}

async function show() {
  if (location.hash.startsWith('#key=')) {
    // Unlike decodeURIComponent, this takes a stray % as it is.
    session.open(new URLSearchParams(location.hash.slice(1).replace(/[+&]/g, encodeURIComponent)).get('key'));
    history.replaceState(null, '', '#/');
  }
  closeDialogs();
  leaving.abort();
  leaving = new AbortController();
  const [path, query] = (location.hash.slice(1) || '/').split('?');
  const [pattern, render] = routes.find(([pattern]) => pattern.test(path)) ?? [/^/, notFoundPage];
  const page = {
    root: h('div.page', loading()),
    query: new URLSearchParams(query),
    signal: leaving.signal,
    title: (text) => { document.title = `${text} · Quern`; },
  };
  // A control that only changes the page's query keeps the focus.
  const focused = path === shownPath && document.activeElement.dataset.id;
  fill(main, page.root);
  if (shownPath) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  [shownPath, signedIn] = [path, Boolean(session.key)];
  try {
    if (!signedIn) {
      clearShell();
      return signInPage(page, show);
    }
    await render({ ...page, project: await showShell(path, page.signal) }, ...path.match(pattern).slice(1).map(decodeURIComponent));
    if (focused && document.activeElement === main) page.root.querySelector(`[data-id="${CSS.escape(focused)}"]`)?.focus();
  } catch (error) {
    if (page.signal.aborted) return;
    if (error.status === 404) notFoundPage(page, capital(error.message));
    else if (error instanceof URIError) notFoundPage(page);
    else fill(page.root, failure(error, show));
  }
}

addEventListener('hashchange', show);
session.onClose = () => signedIn && show();
show();
