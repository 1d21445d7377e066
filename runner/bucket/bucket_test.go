package bucket_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quern-dev/quern/runner/bucket"
	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// S3 is tested on a real server, in package ingest. The other two stores have none, so these mocks answer as their manuals say.

// mock is a bucket named lake, which lists one object on each page.
type mock struct {
	mutex    sync.Mutex
	contents map[string]string
	versions map[string]int
}

func serve(t *testing.T, answer func(*mock, http.ResponseWriter, *http.Request)) *httptest.Server {
	m := &mock{contents: map[string]string{}, versions: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		answer(m, w, r)
	}))
	t.Cleanup(server.Close)
	return server
}

func (m *mock) put(key string, r *http.Request) {
	content, _ := io.ReadAll(r.Body)
	m.contents[key] = string(content)
	m.versions[key]++
}

// after returns the first key with a prefix that follows another, or nothing.
func (m *mock) after(prefix, last string) string {
	for _, key := range slices.Sorted(maps.Keys(m.contents)) {
		if strings.HasPrefix(key, prefix) && key > last {
			return key
		}
	}
	return ""
}

func (m *mock) google(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	describe := func(key string) map[string]string {
		return map[string]string{"name": key, "generation": strconv.Itoa(m.versions[key]), "size": strconv.Itoa(len(m.contents[key]))}
	}
	switch key, _ := strings.CutPrefix(r.URL.Path, "/storage/v1/b/lake/o/"); {
	case r.URL.Path == "/token":
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token": "granted", "expires_in": 3600}`)
	case r.Header.Get("Authorization") != "Bearer granted":
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method == http.MethodPost && r.URL.Path == "/upload/storage/v1/b/lake/o":
		m.put(query.Get("name"), r)
	case r.URL.Path == "/storage/v1/b/lake/o":
		page := map[string]any{}
		if next := m.after(query.Get("prefix"), query.Get("pageToken")); next != "" {
			page["items"], page["nextPageToken"] = []any{describe(next)}, next
		}
		_ = json.NewEncoder(w).Encode(page)
	case m.versions[key] == 0:
		w.WriteHeader(http.StatusNotFound)
	case query.Get("alt") == "media":
		w.Header().Set("X-Goog-Generation", strconv.Itoa(m.versions[key]))
		_, _ = io.WriteString(w, m.contents[key])
	default:
		_ = json.NewEncoder(w).Encode(describe(key))
	}
}

func (m *mock) azure(w http.ResponseWriter, r *http.Request) {
	const modified = "Mon, 03 Mar 2025 09:00:00 GMT"
	query := r.URL.Query()
	switch key, _ := strings.CutPrefix(r.URL.Path, "/lake/"); {
	case query.Get("sig") != "the-signature" && !strings.HasPrefix(r.Header.Get("Authorization"), "SharedKey test:"):
		w.WriteHeader(http.StatusForbidden)
	case r.Method == http.MethodPut:
		m.put(key, r)
		w.WriteHeader(http.StatusCreated)
	case query.Get("comp") == "list":
		next, item := m.after(query.Get("prefix"), query.Get("marker")), ""
		if next != "" {
			item = fmt.Sprintf("<Blob><Name>%s</Name><Properties><Last-Modified>%s</Last-Modified><Etag>0x%d</Etag><Content-Length>%d</Content-Length></Properties></Blob>",
				next, modified, m.versions[next], len(m.contents[next]))
		}
		_, _ = fmt.Fprintf(w, "<EnumerationResults><Blobs>%s</Blobs><NextMarker>%s</NextMarker></EnumerationResults>", item, next)
	case m.versions[key] == 0:
		w.Header().Set("X-Ms-Error-Code", "BlobNotFound")
		w.WriteHeader(http.StatusNotFound)
	default:
		w.Header().Set("ETag", fmt.Sprintf(`"0x%d"`, m.versions[key]))
		w.Header().Set("Last-Modified", modified)
		w.Header().Set("X-Ms-Creation-Time", modified)
		w.Header().Set("Content-Length", strconv.Itoa(len(m.contents[key])))
		_, _ = io.WriteString(w, m.contents[key])
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// withoutCredentials hides those of the machine that runs the tests.
func withoutCredentials(t *testing.T) {
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		if strings.HasPrefix(name, "AZURE_") || name == "GOOGLE_APPLICATION_CREDENTIALS" || name == "STORAGE_EMULATOR_HOST" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("CLOUDSDK_CONFIG", t.TempDir())
}

func TestGoogle(t *testing.T) {
	withoutCredentials(t)
	server := serve(t, (*mock).google)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	account, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "test@example.test", "token_uri": server.URL + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	must(t, err)
	file := filepath.Join(t.TempDir(), "key.json")
	must(t, os.WriteFile(file, account, 0o600))
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	keepsContract(t, "gs://lake/any?endpoint="+server.URL)
}

func TestAzure(t *testing.T) {
	withoutCredentials(t)
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=test;AccountKey=a2V5;BlobEndpoint="+serve(t, (*mock).azure).URL)
	keepsContract(t, "azblob://lake/any")
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "")
	t.Setenv("AZURE_STORAGE_SAS_TOKEN", "?sv=1&sig=the-signature")
	keepsContract(t, "azblob://lake/any?storage_account=test&endpoint="+serve(t, (*mock).azure).URL)
}

func keepsContract(t *testing.T, address string) {
	t.Helper()
	b, _, err := bucket.Open(t.Context(), address)
	must(t, err)
	put := func(key, content string) {
		must(t, b.Put(t.Context(), key, "text/csv", io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))))
	}
	for _, key := range []string{"in/a.csv", "in/k=å b/c.csv", "in/.draft.csv", "in/d.txt", "inner/e.csv"} {
		put(key, "of "+key)
	}
	for pattern, want := range map[string]string{
		"in/**/*.csv": "of in/a.csv;of in/k=å b/c.csv;", "in/*.{csv,txt}": "of in/a.csv;of in/d.txt;", "in/.*": "of in/.draft.csv;",
		"in/k=å b/c.csv": "of in/k=å b/c.csv;", "in/missing.csv": "",
	} {
		objects, err := b.Match(t.Context(), pattern)
		must(t, err)
		var got strings.Builder
		for _, object := range objects {
			must(t, b.Fetch(t.Context(), object, &got))
			got.WriteString(";")
		}
		if got.String() != want {
			t.Errorf("%s gives %q, want %q", pattern, &got, want)
		}
	}
	listed, err := b.Match(t.Context(), "in/a*")
	must(t, err)
	put("in/a.csv", "newer")
	if err := b.Fetch(t.Context(), listed[0], io.Discard); !errors.Is(err, bucket.ErrChanged) {
		t.Errorf("fetching a replaced object gives %v", err)
	}
}

// Each SDK is told that the metadata service is a server of the test's own.
func TestNoMetadataServiceIsAskedUnlessNamed(t *testing.T) {
	var requests atomic.Int64
	server := serve(t, func(_ *mock, w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusNotFound)
	})
	withoutCredentials(t)
	warehousetest.UseS3(t, server.URL)
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_DEFAULTS_MODE": "auto", "AWS_EC2_METADATA_DISABLED": "",
		"AWS_EC2_METADATA_SERVICE_ENDPOINT": server.URL, "GCE_METADATA_HOST": server.Listener.Addr().String(),
		"IDENTITY_ENDPOINT": server.URL, "IDENTITY_HEADER": "test", "AZURE_STORAGE_ACCOUNT": "test",
	} {
		t.Setenv(name, value)
	}
	for _, scheme := range []string{"s3", "gs", "azblob"} {
		_, _, err := bucket.Open(t.Context(), scheme+"://lake/a.csv?endpoint="+server.URL)
		if err == nil || !strings.Contains(err.Error(), "no credentials are given") || requests.Load() > 0 {
			t.Errorf("%s gives %v, after %d requests", scheme, err, requests.Load())
		}
	}
	for _, scheme := range []string{"s3", "gs"} {
		requests.Store(0)
		b, key, err := bucket.Open(t.Context(), scheme+"://lake/a.csv?credentials=instance&endpoint="+server.URL)
		must(t, err)
		if _, err := b.Stat(t.Context(), key); err == nil || requests.Load() == 0 {
			t.Errorf("%s with the machine's role gives %v, after %d requests", scheme, err, requests.Load())
		}
	}
}
