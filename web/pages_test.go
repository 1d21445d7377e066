package web

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/runner"
)

const (
	logSpace   = "datasets:\n  entries: {from: {sql: 'select 1 as n'}, target: {option: append}}\n"
	goodStock  = "id,amount\n1,5\n2,7\n"
	stockSpace = `undo: 1d
datasets:
  raw: {from: {file: stock.csv}, key: [id], links: {id: "https://erp.example/items/{id}"}}
  doubled: {from: raw, fields: [id, twice: amount * 2], key: [id], checks: [{assert: twice < 100, severity: warn}]}
  healthy: {from: orders}
`
)

func TestStartingARunOnce(t *testing.T) {
	inBrowser(t, map[string]string{"spaces/log.yaml": logSpace}, func(b *proxied) {
		stop := b.intercept("POST", loseReply)
		b.click("Run log")
		b.see("dialog h2", "may have started")
		b.await(runPath(1), `"space":"log","status":"succeeded"`)
		stop()
		b.do(chromedp.Reload())
		b.click("Run log")
		b.see("h1", "Run 1")
		b.hasEntries(1)

		// A slow start shows, and leaves alone someone who has gone to another page.
		held := make(chan struct{})
		release := sync.OnceFunc(func() { close(held) })
		defer release()
		b.intercept("POST", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			<-held
			server.ServeHTTP(w, r)
		})
		b.press("button", "Run the space")
		b.press("button[aria-busy=true]", "Starting…")
		b.visit("#/spaces/sales")
		b.see("h1", "sales")
		release()
		b.see(".toast", "Run 2 of log has started")
		b.see("h1", "sales")
		b.await(runPath(2), `"space":"log","status":"succeeded"`)
		b.hasEntries(2)
	})
}

func TestABadFileIsAFailedRun(t *testing.T) {
	inBrowser(t, map[string]string{"spaces/stock.yaml": stockSpace, "stock.csv": goodStock}, func(b *proxied) {
		b.runWell("stock")
		b.write("stock.csv", "id,amount\n1,5\n2,three\n")
		b.visit("#/spaces/stock/datasets/raw")
		b.press("button", "Run dataset")
		b.see(".cause .notice", `"three"`)
		b.press(".statement.is-failed summary", "")
		b.see(".cause .statement.is-failed .notice", `"three"`)
		b.seeNo(".statement.is-succeeded", "")

		for text, cause := range map[string]string{"": "empty", "id,amount\n1,\"5\n": "quote"} {
			b.write("stock.csv", text)
			b.press("button", "Run the space")
			b.see(".cause .notice", cause)
		}
		b.must(os.Remove(filepath.Join(b.dir, "stock.csv")))
		b.commandLine(func(r *runner.Runner) {
			_, err := r.Run(b.Context(), runner.Request{Names: []string{"stock", "sales"}, Trigger: "cli"})
			if !errors.As(err, new(diag.List)) {
				b.Fatalf("the command line got %v", err)
			}
		})
		b.get("/api/v1/runs?space=sales").has(`"status":"cancelled"`, "stock, which could not start")
		b.visit("#/spaces/stock/datasets/doubled?tab=Result+rows")
		b.see(".notice", "stock.csv")
		b.see(".facts", "Rows2")
		b.see(".grid td", "14")

		b.visit("#/spaces/stock/datasets/healthy")
		b.see("h1", "healthy")
		b.press("button", "Run dataset")
		b.see("h1", "Run 7")
		b.see(".heading .badge", "Succeeded")
		b.visit("#/spaces/stock")
		b.see(".node.is-failed", "raw")
		b.press(".heading a:has(.badge)", "Failed")
		b.see(".facts", "Command line")
		b.see(".cause .notice", "stock.csv")

		b.write("stock.csv", goodStock)
		b.expect(200, "POST /api/v1/spaces/stock/runs?wait=true", `{"datasets": ["raw"]}`)
		b.visit("#/")
		b.see("tr:has([data-id=stock]) .badge", "Incomplete")
		b.runWell("stock")
		b.lookAgain()
		b.see("tr:has([data-id=stock]) .badge", "Succeeded")
	})
}

func TestAFailedRunOpensAtItsCauseAndLeavesItsTablesOnShow(t *testing.T) {
	const space = `datasets:
  checked: {from: orders, checks: [{assert: price < 100, severity: warn}, {assert: quantity < 50}]}
  totals: {from: checked, steps: [{aggregate: {fields: {pieces: sum(quantity)}}}]}
`
	inBrowser(t, map[string]string{"spaces/stock.yaml": space}, func(b *proxied) {
		b.runWell("stock")
		b.sql("update orders set quantity = 99")
		b.visit("#/spaces/stock")
		b.press(".heading .primary", "Run")
		b.see(".cause .notice:first-child", "quantity < 50")
		b.see(".cause .notice.is-warning", "price < 100")

		b.sql("drop table orders")
		b.visit("#/spaces/stock/datasets/totals")
		b.see(".notice", `unknown dataset or table "orders"`)
		b.see("td", "pieces")
		b.press("[role=tab]", "Result rows")
		b.see(".grid td", "16")
		b.get("/api/v1/spaces/stock/datasets/checked/stored?limit=3").has(`"more":true`)

		// What a dialog shows goes with the session.
		b.press("button", "More ways to run")
		b.see("dialog", "stock.totals")
		b.eval("new BroadcastChannel('quern.key').postMessage('closed')")
		b.seeNo("dialog", "")
	})
}

func TestADoubleClickStartsOneRun(t *testing.T) {
	b := openTab(appendingSite(t, "").start()).signIn()
	b.visit("#/spaces/log/datasets/entries")
	b.clickTwice(element("button", "Run dataset"), func() { b.see("button", "Run the space") })
	b.seeNo("button", "Starting")
	b.get("/api/v1/runs").has(`"id":1,`).lacks(`"id":2,`)
}

func TestALostColumnIsAFailedRunAndATypoIsNot(t *testing.T) {
	s := newSite(t, "")
	s.commandLine(func(r *runner.Runner) {
		_, err := r.Run(t.Context(), runner.Request{Names: []string{"sales"}})
		s.must(err)
	})
	s.sql("alter table orders drop column quantity")
	s.edit("spaces/codes.yaml", "cast(code", "cast(cdoe")
	s.start().expect(422, "POST /api/v1/spaces/codes/runs", "").has("cdoe")
	s.expect(200, "POST /api/v1/spaces/sales/runs?wait=true", "").has(`"id":2,`, `"name":"order_lines","status":"failed"`, "quantity")
}

func TestLivePagesStayTrue(t *testing.T) {
	days := "datasets:\n  days: {from: {calendar: {from: 2024-01-01, to: 2024-04-29}}, target: {option: append}}\n"
	inBrowser(t, map[string]string{"spaces/log.yaml": days}, func(b *proxied) {
		b.runWell("log")
		b.visit("#/spaces/log/datasets/days?tab=Result+rows")
		b.see(".facts", "Rows120")
		b.press("button", "Next")
		b.see(".foot", "Rows 101 to 120")
		b.see("button:focus", "Previous")
		b.runWell("log")
		b.see(".facts", "Rows240")
		b.see(".foot", "Rows 101 to 200")
		b.press("button", "Previous")
		b.see("button:focus", "Next")

		b.visit("#/runs")
		b.see("td time", "today at ")
		stop := b.intercept("/api/v1/runs", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			refuse(http.StatusInternalServerError, "the disk is full").write(w)
		})
		b.lookAgain()
		b.see("#stale", "The disk is full")
		stop()
		b.seeNo("#stale", "out of date")

		_, err := chromedp.Call(b.ctx, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: 375, Height: 700, DeviceScaleFactor: 1})
		b.must(err)
		b.until("document.querySelector('td .badge').getBoundingClientRect().right < 375 && document.documentElement.scrollWidth <= 375")
		b.visit("#/spaces/log/datasets/days")
		b.until(element("[role=tab]", "History") + "?.getBoundingClientRect().right < 375")
		b.visit("#/runs")

		// Tabs tell each other of signing out through this channel.
		b.eval("new BroadcastChannel('quern.key').postMessage('closed')")
		b.see("h1", "Sign in")
		b.typeInto("[name=key]", "“ключ”\r")
		b.see(".notice", "That key is not right")
		b.eval(fmt.Sprintf("document.querySelector('[name=key]').value = %s", asJSON("\u200b"+adminKey+"\u00a0")))
		b.press("button", "Sign in")
		b.see("h1", "Runs")
		b.eval("(window.heard = new BroadcastChannel('quern.key')).onmessage = () => { window.told = true; }")
		b.press("button", "Sign out")
		b.until("window.told")
	})
}

func TestTimesSearchAndScroll(t *testing.T) {
	space := "datasets:\n"
	for i := range 7 {
		space += fmt.Sprintf("  all_lines_%d: {from: orders}\n", i)
	}
	space += "  lines: {from: orders, label: Invoice positions}\n"
	inBrowser(t, map[string]string{"spaces/shop.yaml": space}, func(b *proxied) {
		for words, want := range map[string]string{"lines": "lines: Invoice", "Sales.Order_lines": "order_lines", "invoice pos": "lines: Invoice"} {
			b.typeInto("[type=search]", words)
			b.until("[...document.querySelectorAll('a.tag:first-child')].some((e) => e.textContent.startsWith(" + asJSON(want) + "))")
		}

		// The first minute of the day after tomorrow may be only a day and a minute away.
		for days, want := range map[int]bool{1: true, 2: false} {
			shown := b.eval(fmt.Sprintf(`import('./console/lib/format.js').then(({ when }) => {
				const time = new Date();
				time.setDate(time.getDate() + %d);
				time.setHours(0, 1);
				return when(time.toISOString()).textContent;
			})`, days))
			if strings.HasPrefix(shown, "tomorrow") != want || !strings.Contains(shown, ":01") {
				b.Errorf("%d days ahead is %q", days, shown)
			}
		}

		// A finished run is served as one that goes on, so that its page is drawn again and again.
		b.runWell("sales")
		going := strings.Replace(b.get(runPath(1)).body, `"status":"succeeded"`, `"status":"running"`, 1)
		going = strings.ReplaceAll(going, `"sql":"`, `"sql":"`+strings.Repeat(`\n`, 80))
		b.intercept(runPath(1), func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Type", jsonType)
			_, _ = fmt.Fprint(w, going)
		})
		b.visit("#/runs/1")
		for _, name := range []string{"people", "order_lines"} {
			b.press(".lane > summary", name)
			b.press(`[data-id="`+name+`/0"] summary`, "")
		}
		b.eval("document.querySelectorAll('.sql pre')[1].scrollTop = 300")
		b.eval("document.querySelector('h1').textContent = 'to be drawn again'")
		b.see("h1", "Run 1")
		b.contains(b.eval("[...document.querySelectorAll('.sql pre')].map((e) => e.scrollTop)"), "0,300")
	})
}
