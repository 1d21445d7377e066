package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// caseAPI serves the replies that a case has set.
type caseAPI struct {
	*httptest.Server
	replies sync.Map
}

func newCaseAPI(t *testing.T) *caseAPI {
	api := &caseAPI{}
	api.Server = httptest.NewServer(api)
	t.Cleanup(api.Close)
	return api
}

func (a *caseAPI) set(address, reply string) {
	a.replies.Store(address, strings.ReplaceAll(reply, "${API}", a.URL))
}

func (a *caseAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, found := a.replies.Load(r.RequestURI)
	if !found {
		http.NotFound(w, r)
		return
	}
	body := reply.(string)
	if strings.TrimSpace(body) == "204" {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	if rest, linked := strings.CutPrefix(body, "Link: "); linked {
		var link string
		link, body, _ = strings.Cut(rest, "\n")
		w.Header().Set("Link", link)
	}
	_, _ = io.WriteString(w, body)
}
