package rest

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
)

// pagesOf serves replies by query string. A reply may start with header lines, and "204" is that status.
func pagesOf(t *testing.T, replies map[string]string) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		text, found := replies[r.URL.RawQuery]
		lines := strings.Split(strings.ReplaceAll(text, "HOST", "http://"+r.Host), "\n")
		for _, line := range lines[:len(lines)-1] {
			name, value, _ := strings.Cut(line, ": ")
			w.Header().Set(name, value)
		}
		switch {
		case !found:
			w.WriteHeader(http.StatusNotFound)
		case text == "204":
			w.WriteHeader(http.StatusNoContent)
		default:
			_, _ = w.Write([]byte(lines[len(lines)-1]))
		}
	})
}

// outcome returns the values of n that were read, or the error.
func outcome(t *testing.T, request Request) string {
	rows, err := get(t, request)
	if err != nil {
		return "error: " + err.Error()
	}
	var found string
	for _, match := range regexp.MustCompile(`"n":(\d)`).FindAllStringSubmatch(rows, -1) {
		found += match[1]
	}
	return found
}

func expectOutcome(t *testing.T, name, got, want string) {
	t.Helper()
	if part, fails := strings.CutPrefix(want, "error: "); got != want && (!fails || !strings.Contains(got, part)) {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func TestEnvelopes(t *testing.T) {
	for want, envelopes := range map[string][]string{
		"12": {
			`"@odata.nextLink": "HOST/?p=2"`, `"odata.nextLink": "?p=2"`, `"__next": "HOST/?p=2"`, `"links": {"next": "/?p=2", "last": "/?p=9"}`,
			`"links": {"next": {"href": "/?p=2"}}`, `"_links": {"self": {"href": "/"}, "next": {"href": "/?p=2"}}`, `"count": 2, "next": "HOST/?p=2"`,
			`"totalSize": 2, "done": false, "nextRecordsUrl": "/?p=2"`, `"paging": {"cursors": {"after": "x"}, "next": "HOST/?p=2"}`,
			`"paging": {"next": {"after": "x", "link": "HOST/?p=2"}}`, `"next_page": {"offset": "x", "uri": "HOST/?p=2"}`, `"meta": {"next_page_url": "/?p=2"}`,
			`"links": [{"rel": "self", "href": "/"}, {"href": "/?p=2", "rel": "next"}]`, `"link": [{"relation": "next", "url": "/?p=2"}]`,
		},
		"1": {
			`"has_more": false, "links": {"next": "/?p=2"}`, `"next": null, "count": 1`, `"next_cursor": ""`, `"next_cursor": 0`, `"done": true, "totalSize": 1`,
			`"paging": {"cursors": {"before": "a", "after": "b"}}`, `"pageInfo": {"endCursor": "x", "hasNextPage": false}`, `"nextSyncToken": "x"`,
			`"page": 3, "total_pages": 3, "total": 21`, `"startAt": 20, "total": 21`, `"count": 21, "next": null, "previous": "/?p=1"`, `"total": 99.5`,
			`"id": 7, "total": 30`, `"included": [{"next": "/?p=2", "total": 9}]`, `"owner": {"count": 9}`, `"error": null, "errors": [], "ok": true`,
			`"cursor": "x", "total_count": 1`, `"_links": {"next": {"href": null}}`, `"next_update": "2025-01-01"`, `"status": "failed", "errors": 3`,
		},
		"error: set `pages`": {
			`"has_more": true`, `"meta": {"hasMore": "true"}`, `"nextPageToken": "x"`, `"response_metadata": {"next_cursor": "x"}`, `"next_page": 2`,
			`"pageInfo": {"hasNextPage": true}`, `"meta": {"cursor": "x"}`, `"offset": "itr/rec"`, `"total": 2`, `"meta": {"pagination": {"total_count": "2"}}`,
			`"page": 1, "total_pages": 2`, `"isLast": false`, `"paging": {"next": {"after": "x"}}`, `"LastEvaluatedKey": {"id": "x"}`, `"total": {"value": 2}`,
			`"incomplete_results": true`, `"count": 2, "next": null`, `"startAt": 0, "total": 2`,
		},
		"error: reports an error": {`"errors": [{"message": "timeout"}]`, `"error": "rate limited"`, `"ok": false`},
	} {
		for _, envelope := range envelopes {
			address := pagesOf(t, map[string]string{"": `{"rows": [{"n":1}], ` + envelope + `}`, "p=2": `{"rows": [{"n":2}]}`})
			expectOutcome(t, envelope, outcome(t, Request{URL: address, Path: "rows"}), want)
		}
	}
}

func TestPaging(t *testing.T) {
	const one, two, linked = `[{"n":1}]`, `[{"n":2}]`, "Link: <?p=2>; rel=next\n"
	type replies = map[string]string
	for name, test := range map[string]struct {
		query, path string
		pages       Paging
		replies     replies
		want        string
	}{
		"no content":           {replies: replies{"": linked + one, "p=2": "204"}, want: "1"},
		"no content at all":    {replies: replies{"": "204"}, want: "error: status 204"},
		"no results":           {replies: replies{"": `Link: <?p=2>; rel="next"; results="false"` + "\n" + one}, want: "1"},
		"empty page repeats":   {replies: replies{"": linked + one, "p=2": linked + "[]"}, want: "1"},
		"empty page on route":  {replies: replies{"": linked + "[]", "p=2": two}, want: "2"},
		"error on page two":    {replies: replies{"": linked + one, "p=2": `{"message": "slow down"}`}, want: "error: one object"},
		"lost page":            {replies: replies{"": linked + one}, want: "error: 404"},
		"error object":         {replies: replies{"": `{"error": {"code": 429}}`}, want: "error: reports an error"},
		"error beside no rows": {path: "v", replies: replies{"": `{"v": [], "status": "error"}`}, want: "error: reports an error"},
		"lines of an order":    {path: "order.lines", replies: replies{"": `{"order": {"id": 1, "total": 30, "lines": [{"n":1}]}}`}, want: "1"},
		"one book":             {replies: replies{"": `{"pages": 320, "chapters": [{"n":1}]}`}, want: "1"},
		"one object":           {replies: replies{"": `{"n":1, "next": "/?p=2", "total": 9, "error": "disk full", "tags": ["a"]}`}, want: "1"},
		"one order":            {replies: replies{"": `{"id": 1, "lines": [{"n":1}], "next": "/?p=2", "total_count": 9}`}, want: "1"},
		"one object at a path": {path: "data", replies: replies{"": `{"data": {"n":1}, "links": {"next": "/?p=2"}}`}, want: "1"},
		"listing with no path": {replies: replies{"": `{"v": [{"n":1}], "next": "?p=2"}`, "p=2": `{"v": [{"n":2}]}`}, want: "12"},
		"total in a header":    {replies: replies{"": "X-Total-Count: 2\n" + one}, want: "error: X-Total-Count"},
		"range in a header":    {replies: replies{"": "Content-Range: 0-0/2\n" + one}, want: "error: Content-Range"},
		"none":                 {pages: Paging{None: true}, replies: replies{"": "X-Total-Count: 2\n" + linked + one}, want: "1"},
		"next": {path: "v", pages: Paging{Next: "go.on"}, want: "12",
			replies: replies{"": `{"v": [{"n":1}], "go": {"on": "?p=2"}}`, "p=2": `{"v": [{"n":2}], "go": {"on": null}, "total": 3}`}},
		"cursor": {query: "?a=x;y&at=0", path: "v", pages: Paging{Cursor: "c", Parameter: "at"}, want: "12",
			replies: replies{"a=x;y&at=0": `{"v": [{"n":1}], "c": "b&c"}`, "a=x;y&at=b%26c": `{"v": [{"n":2}]}`}},
		"cursor in the last row": {path: "v", pages: Paging{Cursor: "v.-1.n", Parameter: "at"}, want: "123",
			replies: replies{"": `{"v": [{"n":1}, {"n":2, "done": true}], "has_more": true}`, "at=2": `{"v": [{"n":3}], "has_more": false}`}},
		"mistyped cursor": {path: "v", pages: Paging{Cursor: "cursr", Parameter: "at"}, replies: replies{"": `{"v": [{"n":1}], "cursor": "x"}`}, want: "error: correct it"},
		"page":            {pages: Paging{Page: "p"}, replies: replies{"p=1": one, "p=2": two, "p=3": "[]"}, want: "12"},
		"page from zero":  {query: "?p=0", pages: Paging{Page: "p"}, replies: replies{"p=0": one, "p=1": "X-Total-Pages: 2\n" + two}, want: "12"},
		"page is ignored": {pages: Paging{Page: "p"}, replies: replies{"p=1": one, "p=2": one}, want: "error: repeats the page"},
		"past the end":    {pages: Paging{Page: "p"}, replies: replies{"p=1": `[{"n":1}, {"n":2}]`, "p=2": `[{"n":3}]`}, want: "123"},
		"page is missing": {pages: Paging{Page: "p"}, replies: replies{"p=1": one, "p=2": two}, want: "error: 404"},
		"offset": {path: "v", pages: Paging{Offset: "o"}, want: "123",
			replies: replies{"": `{"v": [{"n":1}, {"n":2}], "count": 2}`, "o=2": `{"v": [{"n":3}], "count": 1}`, "o=3": `{"v": [], "count": 0}`}},
		"offset is capped": {pages: Paging{Offset: "o"}, replies: replies{"": one, "o=1": "X-Total: 5\n[]"}, want: "error: 5 rows"},
	} {
		expectOutcome(t, name, outcome(t, Request{URL: pagesOf(t, test.replies) + test.query, Path: test.path, Pages: test.pages}), test.want)
	}
}

func TestTheSameEmptyPageUnderNewLinksEnds(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) { reply(w, "[]", "<?"+r.URL.RawQuery+"x>; rel=next") })
	expectOutcome(t, "endless", outcome(t, Request{URL: address}), "")
}

func TestALinkInTheBodyGetsNoHeadersAtAnotherOrigin(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		reply(w, `{"v": [{"key": "`+r.Header.Get("X-Key")+`"}]}`)
	})
	first := pagesOf(t, map[string]string{"": `{"v": [], "next": "` + other + `"}`})
	if rows, err := get(t, Request{URL: first, Path: "v", Headers: map[string]string{"X-Key": "hush"}}); err != nil || rows != "{\"key\":\"\"}\n" {
		t.Errorf("got %q, %v", rows, err)
	}
}
