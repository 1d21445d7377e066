// Package rest reads the rows of a JSON API, page by page.
package rest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/quern-dev/quern/runner/backoff"
)

// Request says where the rows are.
type Request struct {
	URL string
	// Headers, like a password in URL, are sent to URL's origin only.
	Headers map[string]string
	// Path leads to the rows in each page, as in data.items. Empty is the whole page.
	Path  string
	Pages Paging
}

type limits struct {
	pages, redirects int
	// bytes bounds all pages together, after decompression.
	bytes int64
	// answer bounds the wait for a response to start, and page the whole of one attempt.
	answer, page time.Duration
	retry        backoff.Policy
}

var defaultLimits = limits{
	pages: 10_000, redirects: 10, bytes: 2 << 30,
	answer: time.Minute, page: 10 * time.Minute,
	retry: backoff.Policy{Retries: 6, FirstWait: 500 * time.Millisecond, LongestWait: 5 * time.Minute},
}

// ErrNoContent means that the first page has status 204, which may stand for no rows or for no answer yet.
var ErrNoContent = errors.New("status 204")

// Fetch writes the rows of every page to w as JSON Lines, for up to 10,000 pages and 2 GiB. It fails on any sign of rows that it cannot reach.
// A page is tried seven times if its failure may pass. After an error, what was written is incomplete.
// Errors hold no header value, password or query string.
func Fetch(ctx context.Context, request Request, w io.Writer) error {
	return fetch(ctx, request, w, defaultLimits)
}

func fetch(ctx context.Context, request Request, w io.Writer, limit limits) error {
	address, err := url.Parse(request.URL)
	if err != nil || !isWeb(address) {
		return errors.New("the url is not a valid http:// or https:// address")
	}
	// A page is kept on disk until it is complete, so that a retry repeats no row.
	spool, err := os.CreateTemp("", "quern-page-")
	if err != nil {
		return err
	}
	defer func() { _, _ = spool.Close(), os.Remove(spool.Name()) }()
	pages, err := newPager(request.Pages, address)
	if err != nil {
		return err
	}
	client := newClient(address, request.Headers, limit)
	defer client.transport.CloseIdleConnections()
	out := bufio.NewWriter(w)
	for number, address := 1, pages.first; address != nil; number++ {
		var next *url.URL
		current, err := client.fetchPage(ctx, address, request, spool, out)
		switch {
		case current.noContent && number == 1:
			err = ErrNoContent
		case err == nil:
			next, err = pages.next(address, current)
		case errors.Is(err, errNotFound) && pages.mayBePastTheEnd():
			err = pages.refuseMore()
		}
		if next != nil && number == limit.pages {
			err = fmt.Errorf("there are more than %d pages; ask for larger ones", limit.pages)
		}
		if err != nil && number > 1 {
			return fmt.Errorf("%s, page %d: %w", display(address), number, err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", display(address), err)
		}
		address = next
	}
	return out.Flush()
}

// fetchPage writes the rows of one page.
func (c *client) fetchPage(ctx context.Context, address *url.URL, request Request, spool *os.File, out io.Writer) (page, error) {
	response, err := c.download(ctx, address, spool)
	if err != nil {
		return page{}, err
	}
	if response.StatusCode == http.StatusNoContent {
		return page{ends: true, noContent: true}, nil
	}
	current := page{address: response.Request.URL, fields: headerFields(response.Header)}
	current.link, current.ends = nextLink(response.Header)
	err = current.read(out, spool, request)
	return current, err
}

func isWeb(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" }

func origin(u *url.URL) string {
	port := u.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + port
}

func identity(u *url.URL) string { return origin(u) + u.RequestURI() }

// display leaves out the parts of an address that may be secret.
func display(u *url.URL) string {
	// An unescaped slash, # or ? in a password makes its pieces parse as the host and path.
	if strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") && u.User == nil && u.Port() != "" {
		return "the url"
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}

// follow resolves a link or redirect.
func follow(from *url.URL, reference string) (*url.URL, error) {
	to, err := from.Parse(strings.TrimSpace(reference))
	switch {
	case err != nil || !isWeb(to):
		return nil, errors.New("the server points to an address that is not valid http or https")
	case from.Scheme == "https" && to.Scheme == "http":
		return nil, fmt.Errorf("the server points from https to the unencrypted %s", display(to))
	}
	return to, nil
}

var (
	linkPattern      = regexp.MustCompile(`<([^>]*)>((?:"(?:[^"\\]|\\.)*"|[^",<])*)`)
	parameterPattern = regexp.MustCompile(`;\s*([^\s=;]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^\s;]*)`)
)

// nextLink returns the target of a Link header with rel=next. One that is marked results="false" is the end instead.
func nextLink(header http.Header) (target string, ends bool) {
	for _, link := range linkPattern.FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		parameters := map[string]string{}
		for _, parameter := range parameterPattern.FindAllStringSubmatch(strings.ToLower(link[2]), -1) {
			parameters[parameter[1]] = strings.Trim(parameter[2], `"'`)
		}
		switch {
		case !slices.Contains(strings.Fields(parameters["rel"]), "next"):
		case parameters["results"] == "false":
			return "", true
		default:
			return link[1], false
		}
	}
	return "", false
}
