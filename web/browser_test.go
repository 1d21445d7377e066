package web

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
)

// tab is headless Chromium on a site's console.
type tab struct {
	*site
	ctx context.Context
}

func findChromium(t testing.TB) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("QUERN_TEST_REQUIRE_ALL") == "1" {
		t.Fatal("Chromium is not on PATH")
	}
	t.Skip("Chromium is not on PATH")
	return ""
}

// chromium is started once, as that takes longer than most tests. Each site has its own port, and so its own storage.
var chromium struct {
	sync.Mutex
	ctx  context.Context
	stop func()
}

func sharedChromium(t testing.TB) context.Context {
	chromium.Lock()
	defer chromium.Unlock()
	if chromium.ctx != nil {
		return chromium.ctx
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.WindowSize(1440, 1000), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, kill := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeFirstTab := chromedp.NewContext(ctx)
	stop := func() {
		_ = chromedp.Cancel(ctx) // kill ends one that will not go.
		closeFirstTab()
		kill()
	}
	if err := chromedp.Do(ctx); err != nil {
		stop()
		t.Fatal(err)
	}
	chromium.ctx, chromium.stop = ctx, stop
	return ctx
}

// openTab fails the test if a script throws or the content policy stops anything.
func openTab(s *site) *tab {
	ctx, closeTab := chromedp.NewContext(sharedChromium(s))
	messages := chromedp.Console(ctx)
	read := make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Source == "security" {
				s.Errorf("in the browser: %s at %s:%d", message.Text, message.URL, message.Line+1)
			}
		}
	}()
	s.Cleanup(func() {
		closeTab()
		<-read
	})
	return &tab{s, ctx}
}

func (t *tab) signIn() *tab {
	t.Helper()
	t.do(chromedp.Navigate(t.url + "/#key=" + adminKey))
	t.see("h1", "Spaces")
	return t
}

func (t *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, 30*time.Second)
	defer cancel()
	t.must(chromedp.Do(ctx, actions...))
}

func (t *tab) eval(script string) string {
	t.Helper()
	result, err := chromedp.Run(t.ctx, chromedp.Evaluate[string]("(async () => String(await ("+script+")))()", chromedp.EvalAwaitPromise))
	t.must(err)
	return result
}

func (t *tab) until(condition string) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); t.eval("Boolean("+condition+")") != "true"; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s\non this page:\n%s", condition, t.eval("document.body.innerText"))
		}
	}
}

// element spells the first element in view that fits a selector and holds some text.
func element(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%s)].find((e) => e.checkVisibility() && !e.disabled && (e.value || e.textContent).includes(%s))",
		asJSON(selector), asJSON(text))
}

func (t *tab) see(selector, text string) {
	t.Helper()
	t.until(element(selector, text))
}

// press finds and uses an element in one step, as a live page may draw it anew at any time.
func (t *tab) press(selector, text string) {
	t.Helper()
	t.until(fmt.Sprintf("((e) => e && (e.focus(), e.click(), true))(%s)", element(selector, text)))
}

// clickTwice double-clicks the place of an element, and calls between while the page changes under the pointer.
func (t *tab) clickTwice(element string, between func()) {
	t.Helper()
	t.until(element)
	var x, y float64
	_, err := fmt.Sscan(t.eval("((e) => (e.scrollIntoView({block: 'nearest'}), ((r) => `${r.x + 9} ${r.y + 12}`)(e.getBoundingClientRect())))("+element+")"), &x, &y)
	t.must(err)
	t.do(chromedp.MouseClickXY(x, y))
	between()
	t.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

// typeInto replaces a control's text by the keyboard.
func (t *tab) typeInto(selector, keys string) {
	t.Helper()
	t.until(fmt.Sprintf("((e) => e && (e.focus(), e.select(), true))(%s)", element(selector, "")))
	t.do(chromedp.KeyEvent(keys))
}

func (t *tab) choose(label, value string) {
	t.Helper()
	t.until(fmt.Sprintf("((e) => e && (e.focus(), e.value = %s, e.dispatchEvent(new Event('change'))))(%s)", asJSON(value), element("select"+named(label), "")))
}

func (t *tab) visit(hash string) { t.eval("location.hash = " + asJSON(hash)) }

func (t *tab) clipboard() string { return t.eval("navigator.clipboard.readText()") }

func (t *tab) allowClipboard() {
	_, err := chromedp.CallBrowser(t.ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: browser.PermissionSettingGranted,
	})
	t.must(err)
}

func named(label string) string { return `[aria-label="` + strings.ReplaceAll(label, `"`, `\"`) + `"]` }
