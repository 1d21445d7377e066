// The editor of YAML and SQL, and the view of two versions of a file.
import {
  autocompletion, bracketMatching, defaultKeymap, EditorState, EditorView, HighlightStyle, history, keymap, lineNumbers, PostgreSQL,
  searchKeymap, setDiagnostics, syntaxHighlighting, tags, Transaction, unifiedMergeView, yaml,
} from '../codemirror/codemirror.js';
import { h } from '../lib/dom.js';
import { completions } from './completion.js';
import { isSQL } from './workspace.js';

const tint = (colour, percent) => `color-mix(in srgb, var(--${colour}) ${percent}%, transparent)`;

const theme = EditorView.theme({
  '&': { height: '100%', color: 'var(--text)', background: 'var(--sunken)' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { font: '12.5px/20px var(--mono)', fontVariantLigatures: 'none' },
  '.cm-content': { padding: '10px 0', caretColor: 'var(--text)' },
  '.cm-gutters': { border: 'none', color: 'var(--muted)', background: 'var(--sunken)' },
  '.cm-lineNumbers .cm-gutterElement': { minWidth: '40px', paddingRight: '8px', opacity: '.7' },
  '.cm-tooltip, .cm-panels': { border: '1px solid var(--edge)', borderRadius: '7px', color: 'var(--text)', background: 'var(--card)', overflow: 'hidden' },
  '.cm-tooltip.cm-tooltip-autocomplete': { overflow: 'visible' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul': { font: '12.5px/20px var(--mono)', borderRadius: '6px' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li': { padding: '3px 8px' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]': { color: '#fff', background: 'var(--button)' },
  '.cm-completionDetail': { fontStyle: 'normal', opacity: '.7' },
  '.cm-textfield, .cm-button': { border: '1px solid var(--edge)', borderRadius: '5px', color: 'inherit', background: 'var(--card)' },
  // CodeMirror's own underline is an image in a data URL, which the content policy refuses.
  '.cm-lintRange-error': { backgroundImage: 'none', textDecoration: 'underline wavy var(--red)', textUnderlineOffset: '3px' },
  '&.cm-merge-b .cm-changedLine': { background: tint('green', 12) },
  '&.cm-merge-b .cm-changedText': { background: tint('green', 25) },
  '.cm-deletedChunk': { background: tint('red', 12) },
  '.cm-deletedChunk .cm-deletedText': { background: tint('red', 25) },
  '.cm-collapsedLines': { color: 'var(--muted)', background: 'var(--hover)' },
});

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.propertyName, tags.definition(tags.propertyName)], color: 'var(--code-keyword)' },
  { tag: [tags.string, tags.labelName], color: 'var(--code-string)' },
  { tag: [tags.number, tags.bool, tags.null], color: 'var(--code-number)' },
  { tag: [tags.typeName, tags.standard(tags.name)], color: 'var(--code-call)' },
  { tag: tags.comment, color: 'var(--muted)' },
]);

const look = (path) => [theme, lineNumbers(), syntaxHighlighting(colours), isSQL(path) ? PostgreSQL.language : yaml()];

/** Tab is left alone, so that the keyboard can leave. The page has the keys for undo and redo. */
export const editorState = (draft, path, doc) => EditorState.create({
  doc,
  extensions: [
    look(path), history({ minDepth: 1000 }), bracketMatching(), autocompletion({ override: completions(draft, path), icons: false }),
    keymap.of([...defaultKeymap, ...searchKeymap]), EditorView.contentAttributes.of({ 'aria-label': isSQL(path) ? 'SQL' : 'YAML' }),
  ],
});

/** In a shadow root CodeMirror needs no inline style sheet, which the content policy refuses. */
function mount(element, config) {
  const root = element.attachShadow({ mode: 'open', delegatesFocus: true });
  return new EditorView({ ...config, root, parent: root });
}

/** Returns the stretch of a mistake, whose column and width count characters. */
function rangeOf(doc, { line = 1, column = 1, width = 0 }) {
  const { from, text } = doc.line(Math.min(line, doc.lines));
  const offset = (characters) => from + [...text].slice(0, characters).join('').length;
  return { from: offset(column - 1), to: offset(column - 1 + width) };
}

export function fileEditor(signal) {
  const element = h('div.editor');
  let shown;
  const view = mount(element, { dispatchTransactions: (transactions) => transactions.forEach((transaction) => shown.dispatch(transaction)) });
  /** Scrolls the editor alone. CodeMirror's own way also moves the page, which on a phone takes the form out of sight. */
  const scrollTo = (position, onlyIfHidden) => view.requestMeasure({
    read: () => view.lineBlockAt(Math.min(position, view.state.doc.length)).top,
    write(top) {
      const { scrollTop, clientHeight } = view.scrollDOM;
      if (!onlyIfHidden) view.scrollDOM.scrollTop = top - 20;
      else if (top < scrollTop || top > scrollTop + clientHeight - 50) view.scrollDOM.scrollTop = top - clientHeight / 2;
    },
  });

  function follow(transaction) {
    view.update([transaction]);
    if (transaction.annotation(Transaction.addToHistory) === false || view.hasFocus) return;
    transaction.changes.iterChangedRanges((_from, _to, _start, end) => scrollTo(end, true));
  }

  const release = () => { if (shown) shown.onTransaction = () => {}; };
  signal.addEventListener('abort', () => {
    release();
    view.destroy();
  });
  return {
    element,
    show(draft) {
      if (draft === shown) return;
      release();
      shown = draft;
      view.setState(draft.state);
      draft.onTransaction = follow;
    },
    reveal: (line) => scrollTo(rangeOf(view.state.doc, { line }).from),
    mark(mistakes) {
      view.dispatch(setDiagnostics(view.state, mistakes.map((mistake) => ({
        ...rangeOf(view.state.doc, mistake), severity: 'error', message: [mistake.message, mistake.hint].filter(Boolean).join('\n'),
      }))));
    },
    select(mistake) {
      const { from, to } = rangeOf(view.state.doc, mistake);
      view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
      view.focus();
    },
  };
}

/** Shows the lines that only the original has in red, and those that only the other has in green. */
export function comparison(path, original, other) {
  const element = h('div.editor.comparison');
  mount(element, {
    doc: other,
    extensions: [look(path), EditorState.readOnly.of(true), EditorView.editable.of(false), unifiedMergeView({ original, mergeControls: false, collapseUnchanged: {} })],
  });
  return element;
}
