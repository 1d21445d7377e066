package web

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// interceptor answers a call in place of the server, which it may ask.
type interceptor func(w http.ResponseWriter, r *http.Request, server http.Handler)

// proxied is a tab that reaches its server through a proxy, which can hold calls back, fail them or lose their replies.
type proxied struct {
	*tab
	// interceptors holds one for the calls whose method and path contain each text.
	interceptors sync.Map
}

// inBrowser runs a test on DuckDB and on PostgreSQL, signed in to the shop with some further files.
func inBrowser(t *testing.T, files map[string]string, test func(*proxied)) {
	for _, engine := range []string{"duckdb", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			s := newSite(t, warehousetest.Named(t, engine).NewDatabase(t))
			for name, text := range files {
				s.write(name, text)
			}
			test(openProxied(s.start()))
		})
	}
}

func openProxied(s *site) *proxied {
	server, err := url.Parse(s.url)
	s.must(err)
	p, forward := &proxied{}, httputil.NewSingleHostReverseProxy(server)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for text, answer := range p.interceptors.Range {
			if strings.Contains(r.Method+" "+r.URL.Path, text.(string)) {
				answer.(interceptor)(w, r, forward)
				return
			}
		}
		forward.ServeHTTP(w, r)
	}))
	s.Cleanup(proxy.Close)
	p.tab = openTab(s)
	p.do(chromedp.Navigate(proxy.URL + "/#key=" + adminKey))
	p.see("h1", "Spaces")
	return p
}

// intercept lasts until the function that it returns is called.
func (p *proxied) intercept(text string, answer interceptor) (stop func()) {
	p.interceptors.Store(text, answer)
	return func() { p.interceptors.Delete(text) }
}

// loseReply lets the server act on a call, and then drops the connection.
func loseReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// lookAgain spares a test the pause between two looks of a live page.
func (t *tab) lookAgain() { t.eval("document.dispatchEvent(new Event('visibilitychange'))") }

func (t *tab) seeNo(selector, text string) {
	t.Helper()
	t.until("!" + element(selector, text))
}
