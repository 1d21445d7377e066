package web

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// designing is a tab on the designer. It reaches the server through a proxy that can hold calls back or lose them.
type designing struct {
	*tab
	// down fails every call, and losesReplies every PUT after the server has answered it.
	down, losesReplies atomic.Bool
	// edits holds the designer's edits back while it is locked.
	edits sync.RWMutex
}

// inDesigner runs a test on DuckDB and on PostgreSQL, in the shop with some further files, from a page such as sales/design.
func inDesigner(t *testing.T, page string, files map[string]string, test func(*designing)) {
	inBrowser(t, files, func(p *proxied) {
		d := &designing{tab: p.tab}
		p.intercept("", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/draft/edit") {
				d.edits.RLock()
				defer d.edits.RUnlock()
			}
			switch {
			case d.losesReplies.Load() && r.Method == http.MethodPut:
				loseReply(w, r, server)
			case d.down.Load():
				panic(http.ErrAbortHandler)
			}
			server.ServeHTTP(w, r)
		})
		d.visit("#/spaces/" + page)
		d.see(".designer h1", "Design")
		test(d)
	})
}

// slowly does things while none of the designer's edits is answered.
func (d *designing) slowly(do func()) {
	d.edits.Lock()
	defer d.edits.Unlock()
	do()
}

// inEditor spells the texts of some elements in the shadow root of an editor.
func inEditor(editor, selector string) string {
	return fmt.Sprintf("[...document.querySelector(%s)?.shadowRoot.querySelectorAll(%s) ?? []].map((e) => e.textContent).join('\\n')", asJSON(editor), asJSON(selector))
}

var editorText = inEditor(".editor", ".cm-line")

func (t *tab) seeInEditor(text string) {
	t.Helper()
	t.until(editorText + ".includes(" + asJSON(text) + ")")
}

// shortcut presses a letter with Ctrl.
func (t *tab) shortcut(letter string) {
	t.Helper()
	t.do(chromedp.KeyEvent(letter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
}

// typeAtEnd types after the last character in the editor.
func (t *tab) typeAtEnd(keys string) {
	t.Helper()
	t.eval("document.querySelector('.editor').shadowRoot.querySelector('.cm-content').focus()")
	t.shortcut(kb.End)
	t.do(chromedp.KeyEvent(keys))
}

// complete waits for the editor to offer a word first, and takes it.
func (t *tab) complete(word string) {
	t.Helper()
	t.until(inEditor(".editor", "[aria-selected] .cm-completionLabel") + " === " + asJSON(word))
	t.eval("document.querySelector('.editor').shadowRoot.querySelector('[aria-selected]').dispatchEvent(new MouseEvent('mousedown', {bubbles: true}))")
}

func (t *tab) fill(label, keys string) {
	t.Helper()
	t.typeInto(named(label), keys)
}

func (t *tab) click(label string) {
	t.Helper()
	t.press(named(label), "")
}

// confirm presses a dialog's button, and waits for the dialog to go.
func (t *tab) confirm(action string) {
	t.Helper()
	t.press("dialog button", action)
	t.until("!" + element("dialog button", action))
}

func (t *tab) apply() {
	t.Helper()
	t.press(".heading button", "Apply")
	t.see(".heading [role=status]", "Saved")
}

func (s *site) hasFile(name, want string) {
	s.Helper()
	if got := s.read(name); got != want {
		s.Fatalf("%s is\n%s\nwant\n%s", name, got, want)
	}
}
