package bucket

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sethvargo/go-retry"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/quern-dev/quern/runner/backoff"
)

// googleStore makes the four calls of Cloud Storage's JSON API that Quern needs. The Go CDK's driver would link some 300 more
// packages into every command, among them a service mesh client and an exporter of metrics.
type googleStore struct {
	client         *http.Client
	endpoint, name string
}

const googleScope = "https://www.googleapis.com/auth/devstorage.read_write"

func openGoogle(ctx context.Context, name string, s settings) (store, error) {
	emulator := os.Getenv("STORAGE_EMULATOR_HOST")
	if emulator != "" && !strings.Contains(emulator, "://") {
		emulator = "http://" + emulator
	}
	g := googleStore{newClient(), strings.TrimSuffix(cmp.Or(s.Get("endpoint"), emulator, "https://storage.googleapis.com"), "/"), name}
	if s.anonymous() || emulator != "" && !s.Has("endpoint") {
		return g, nil
	}
	tokens, err := googleTokens(context.WithoutCancel(ctx), s) // the bucket may outlive the call that opens it
	g.client.Transport = &oauth2.Transport{Source: tokens, Base: g.client.Transport}
	return g, err
}

func googleTokens(ctx context.Context, s settings) (oauth2.TokenSource, error) {
	if s.instanceRole() {
		return google.ComputeTokenSource("", googleScope), nil
	}
	home, _ := os.UserHomeDir() // without one there is no file of gcloud's either
	named := os.Getenv("GOOGLE_APPLICATION_CREDENTIALS")
	ofGcloud := filepath.Join(cmp.Or(os.Getenv("CLOUDSDK_CONFIG"), filepath.Join(home, ".config", "gcloud")), "application_default_credentials.json")
	content, err := os.ReadFile(cmp.Or(named, ofGcloud))
	if err != nil && named == "" {
		return nil, noCredentials("GOOGLE_APPLICATION_CREDENTIALS to the path of a key file")
	}
	var file struct{ Type google.CredentialsType }
	if err != nil || json.Unmarshal(content, &file) != nil { // the variable may hold the key itself, so no error repeats it
		return nil, errors.New("the file of GOOGLE_APPLICATION_CREDENTIALS cannot be read as JSON")
	}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, newClient())
	credentials, err := google.CredentialsFromJSONWithType(ctx, content, file.Type, googleScope)
	if err != nil {
		return nil, fmt.Errorf("the key file: %w", err)
	}
	return credentials.TokenSource, nil
}

// googleObject is an object as the API describes it. Its generation changes with each upload.
type googleObject struct {
	Name, Generation string
	Size             int64 `json:",string"`
	MD5Hash          []byte
}

func (o googleObject) object() Object { return Object{o.Name, o.Generation, o.Size, o.MD5Hash} }

func (g googleStore) objects() string { return "/storage/v1/b/" + url.PathEscape(g.name) + "/o" }

// send returns the reply to a request that has succeeded. It tries a few times where the store asks for that.
func (g googleStore) send(ctx context.Context, path string, query url.Values, contentType string, content *io.SectionReader) (reply *http.Response, err error) {
	status := 0
	mayPass := func(error) bool {
		return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
	}
	err = backoff.While(ctx, retry.WithMaxRetries(3, retry.NewExponential(250*time.Millisecond)), mayPass, func() error {
		status = 0
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, g.endpoint+path+"?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		if content != nil {
			request.Method, request.ContentLength = http.MethodPost, content.Size()
			request.Header.Set("Content-Type", contentType)
			if content.Size() > 0 {
				request.Body = io.NopCloser(io.NewSectionReader(content, 0, content.Size()))
			}
		}
		reply, err = g.client.Do(request)
		if err != nil || reply.StatusCode == http.StatusOK {
			return err
		}
		status = reply.StatusCode
		_ = reply.Body.Close()
		if status == http.StatusNotFound && !strings.HasSuffix(path, g.objects()) {
			return fs.ErrNotExist
		}
		return refused(status, "")
	})
	return reply, err
}

func (g googleStore) get(ctx context.Context, path string, query url.Values, into any) error {
	reply, err := g.send(ctx, path, query, "", nil)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	return json.NewDecoder(reply.Body).Decode(into)
}

func (g googleStore) list(ctx context.Context, prefix string, deep bool, visit func(Object)) error {
	query := url.Values{"prefix": {prefix}, "fields": {"nextPageToken,items(name,generation,size,md5Hash)"}}
	if !deep {
		query.Set("delimiter", "/")
	}
	for {
		var page struct {
			NextPageToken string
			Items         []googleObject
		}
		if err := g.get(ctx, g.objects(), query, &page); err != nil {
			return err
		}
		for _, item := range page.Items {
			visit(item.object())
		}
		if page.NextPageToken == "" {
			return nil
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

func (g googleStore) stat(ctx context.Context, key string) (Object, error) {
	var found googleObject
	err := g.get(ctx, g.objects()+"/"+url.PathEscape(key), nil, &found)
	return found.object(), err
}

func (g googleStore) open(ctx context.Context, key string) (io.ReadCloser, string, error) {
	reply, err := g.send(ctx, g.objects()+"/"+url.PathEscape(key), url.Values{"alt": {"media"}}, "", nil)
	if err != nil {
		return nil, "", err
	}
	return reply.Body, reply.Header.Get("X-Goog-Generation"), nil
}

func (g googleStore) put(ctx context.Context, key, contentType string, content *io.SectionReader) error {
	reply, err := g.send(ctx, "/upload"+g.objects(), url.Values{"uploadType": {"media"}, "name": {key}}, contentType, content)
	if err != nil {
		return err
	}
	return reply.Body.Close()
}
