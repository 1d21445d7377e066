package trino

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner/warehouse"
)

func TestScratchRowsAreWrittenWhereNoPropertyMayBeSet(t *testing.T) {
	var writes []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sql, _ := io.ReadAll(r.Body) // a part would fail the test
		next, isScratch := "greeting", strings.Contains(r.Header.Get("X-Trino-Session"), "lake.collect_extended_statistics_on_write=false")
		if strings.HasPrefix(string(sql), "INSERT") {
			next, writes = fmt.Sprint("scratch-", isScratch), append(writes, fmt.Sprint(string(sql), " ", isScratch))
		}
		switch r.URL.Path {
		case "/v1/statement":
			_, _ = fmt.Fprintf(w, `{"id": "q", "nextUri": "http://%s/%s"}`, r.Host, next)
		case "/greeting":
			_, _ = io.WriteString(w, greeting("iceberg"))
		case "/scratch-true":
			_, _ = io.WriteString(w, `{"id": "q", "error": {"errorName": "PERMISSION_DENIED", "errorType": "USER_ERROR", "message": "Access Denied"}}`)
		default:
			_, _ = io.WriteString(w, `{"id": "q", "updateType": "INSERT", "updateCount": 1}`)
		}
	}))
	defer server.Close()
	session, err := Connect(t.Context(), warehouse.Config{URL: "trino://ada@" + server.Listener.Addr().String() + "/lake/shop?ssl=false"})
	must(t, err)
	for _, sql := range []string{"INSERT INTO a VALUES 1", "INSERT INTO b VALUES 1"} {
		if rows, err := session.Exec(warehouse.WithScratch(t.Context()), sql); err != nil || rows != 1 {
			t.Errorf("%s wrote %d rows: %v", sql, rows, err)
		}
	}
	must(t, session.Close())
	if want := []string{"INSERT INTO a VALUES 1 true", "INSERT INTO a VALUES 1 false", "INSERT INTO b VALUES 1 false"}; !slices.Equal(writes, want) {
		t.Errorf("the server had %q, want %q", writes, want)
	}
}
