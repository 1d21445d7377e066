package warehouse_test

import (
	"testing"

	"github.com/quern-dev/quern/compiler/capture"
	. "github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestAKeyLogsTokenShowsAQuickAlterAndARestart(t *testing.T) {
	Each(t, func(t *testing.T, e Engine) {
		if e.Product != "mysql" && e.Product != "mariadb" {
			t.Skip("its token rests on no clock")
		}
		e = e.Dedicated(t)
		w := newWatched(t, e)
		w.install("src", capture.MostEntries)
		seen := map[string]bool{}
		for range 3 { // without a wait, two of these would fall in one second
			w.run(w.owner, "ALTER TABLE src ENGINE = InnoDB, ALGORITHM = COPY")
			seen[w.value(w.log.Token())] = true
		}
		e.Restart(t)
		seen[Text(t, e.Open(t, w.ownerURL), "SELECT "+w.log.Token())] = true
		if len(seen) != 4 || seen["NULL"] {
			t.Errorf("the tokens were %v", seen)
		}
	})
}
