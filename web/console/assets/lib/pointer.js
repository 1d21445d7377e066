// Makes each click count once, on pages that change under the pointer.

/** The attributes of a button that may be pressed again and again, such as Undo. */
export const repeatable = { 'data-repeatable': true };

// After the first click of a double click, another button may be under the pointer: the next entry's Remove, or the new run's Cancel.
// A key that is held down does the same.
function dropRepeat(event) {
  const repeated = event.type === 'click' ? event.detail > 1 : event.repeat && event.key === 'Enter';
  if (!repeated || !event.target.closest('a, button:not([data-repeatable])')) return;
  event.preventDefault();
  event.stopPropagation();
}

for (const type of ['click', 'keydown']) addEventListener(type, dropRepeat, { capture: true });

// A click is lost if its element is drawn anew between the press and the release.

let release = Promise.resolve();

addEventListener('pointerdown', ({ target, button }) => {
  // A menu swallows the release.
  if (button !== 0 || target.matches('select')) return;
  const over = new AbortController();
  release = new Promise((resolve) => {
    for (const type of ['pointerup', 'pointercancel']) {
      addEventListener(type, () => { over.abort(); setTimeout(resolve); }, { signal: over.signal });
    }
  });
}, { capture: true });

/** Resolves once no click is under way. */
export const released = () => release;
