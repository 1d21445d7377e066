// Package bucket lists, fetches and writes the objects of S3, Google Cloud Storage and Azure Blob Storage.
//
// It uses only credentials that the user has given. The SDKs' default chains would ask a metadata address for the machine's own role,
// which here happens only under the setting credentials=instance.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/quern-dev/quern/compiler/spec"
)

// Object is one version of an object.
type Object struct {
	Key string
	// Version differs whenever the content does.
	Version string
	Size    int64
	// MD5 is that of the content, where the store knows it.
	MD5 []byte
}

// store is one provider's bucket. A missing object is an fs.ErrNotExist, and no error holds a secret.
type store interface {
	// list visits the objects whose keys start with a prefix. Unless deep, it may leave out those in folders below it.
	list(ctx context.Context, prefix string, deep bool, visit func(Object)) error
	stat(ctx context.Context, key string) (Object, error)
	// open also returns the version that it has found.
	open(ctx context.Context, key string) (content io.ReadCloser, version string, err error)
	// put makes the object appear whole or not at all.
	put(ctx context.Context, key, contentType string, content *io.SectionReader) error
}

// provider opens the buckets of one scheme, and lists the settings that their addresses may have beside credentials and endpoint.
type provider struct {
	open     func(ctx context.Context, name string, s settings) (store, error)
	settings []string
}

var providers = map[string]provider{
	"s3":     {openS3, []string{"region", "profile", "use_path_style"}},
	"gs":     {openGoogle, nil},
	"azblob": {openAzure, []string{"storage_account"}},
}

// settings are what an address says after its question mark.
type settings struct{ url.Values }

func (s settings) anonymous() bool    { return s.Get("credentials") == "none" }
func (s settings) instanceRole() bool { return s.Get("credentials") == "instance" }

// noCredentials says where a store's credentials can come from.
func noCredentials(variables string) error {
	return fmt.Errorf("no credentials are given; set %s, or end the address with ?credentials=instance for this machine's own role, "+
		"or ?credentials=none for a public bucket", variables)
}

// ErrChanged means that an object is no longer the version that was listed.
var ErrChanged = errors.New("the object was replaced or deleted while it was being read; run again")

// Bucket is an open bucket. It is safe for concurrent use.
type Bucket struct {
	store store
	// root is the address up to the keys, as in s3://name/.
	root string
}

// Open returns the bucket of an address such as s3://name/in/*.csv?region=eu-west-1, and the key or pattern within it.
func Open(ctx context.Context, address string) (b *Bucket, key string, err error) {
	location, query := spec.CutSettings(address)
	scheme, rest, _ := strings.Cut(location, "://")
	name, key, _ := strings.Cut(rest, "/")
	p, known := providers[strings.ToLower(scheme)]
	switch {
	case strings.ContainsAny(name, ":@"):
		return nil, "", errors.New("a bucket's address holds only its name; put the keys in the environment")
	case !known || name == "" || key == "" || strings.HasSuffix(key, "/"):
		return nil, "", fmt.Errorf("%s names no object; write a bucket and a key, as in s3://bucket/in/*.csv", location)
	}
	given, err := parseSettings(query, p.settings)
	b = &Bucket{root: strings.ToLower(scheme) + "://" + name + "/"}
	if err == nil {
		b.store, err = p.open(ctx, name, given)
	}
	return b, key, b.explain(key, err)
}

func parseSettings(query string, own []string) (settings, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return settings{}, errors.New("its settings are not understood; write them as ?name=value&name=value")
	}
	allowed, s := append([]string{"credentials", "endpoint"}, own...), settings{values}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(allowed, name) {
			return s, fmt.Errorf("unknown setting %q; there are %s", name, strings.Join(allowed, ", "))
		}
	}
	if s.Has("credentials") && !s.anonymous() && !s.instanceRole() {
		return s, errors.New("the setting credentials must be instance or none")
	}
	if endpoint, err := url.Parse(s.Get("endpoint")); s.Has("endpoint") && (err != nil || endpoint.Host == "" || endpoint.User != nil) {
		return s, errors.New("the setting endpoint must be a URL without a password, such as https://storage.example")
	}
	return s, nil
}

// Address returns that of a key, without any settings.
func (b *Bucket) Address(key string) string { return b.root + key }

// explain names the object. It drops the URL of a failed request, whose query may hold a signature.
func (b *Bucket) explain(key string, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", b.Address(key), err)
}

// Match returns the objects that a key or glob names, sorted. Wildcards work as they do on disk, and pass over hidden names.
func (b *Bucket) Match(ctx context.Context, pattern string) ([]Object, error) {
	// A single object is read without the right to list, and its name may hold brackets or braces.
	if !strings.ContainsAny(pattern, "*?") {
		object, err := b.Stat(ctx, pattern)
		if !errors.Is(err, fs.ErrNotExist) {
			return []Object{object}, err
		}
	}
	fixed := strings.IndexAny(pattern, `*?[{\`)
	if fixed < 0 {
		return nil, nil
	}
	if !doublestar.ValidatePattern(pattern) {
		return nil, b.explain(pattern, doublestar.ErrBadPattern)
	}
	folder := strings.LastIndexByte(pattern[:fixed], '/') + 1
	deep := strings.Contains(pattern[fixed:], "/") || strings.Contains(pattern, "**")
	var objects []Object
	err := b.store.list(ctx, pattern[:fixed], deep, func(object Object) {
		isFolder := strings.HasSuffix(object.Key, "/")
		if !isFolder && doublestar.MatchUnvalidated(pattern, object.Key) && (isHidden(pattern[folder:]) || !isHidden(object.Key[folder:])) {
			objects = append(objects, object)
		}
	})
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, b.explain(pattern, err)
}

func isHidden(key string) bool { return strings.Contains("/"+key, "/.") }

// Stat returns an object's present version. One that is missing is an fs.ErrNotExist.
func (b *Bucket) Stat(ctx context.Context, key string) (Object, error) {
	object, err := b.store.stat(ctx, key)
	return object, b.explain(key, err)
}

// Fetch writes out one version of an object, or fails with ErrChanged.
func (b *Bucket) Fetch(ctx context.Context, object Object, out io.Writer) error {
	content, version, err := b.store.open(ctx, object.Key)
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrChanged
	}
	if err != nil {
		return b.explain(object.Key, err)
	}
	defer func() { _ = content.Close() }() // it was only read
	if version != object.Version {
		return b.explain(object.Key, ErrChanged)
	}
	size, err := io.Copy(out, content)
	if errors.Is(err, io.ErrUnexpectedEOF) || err == nil && size < object.Size {
		err = fmt.Errorf("the download was cut short after %d of %d bytes", size, object.Size)
	}
	return b.explain(object.Key, err)
}

// Put replaces an object. Readers see the old content until all of the new has arrived.
func (b *Bucket) Put(ctx context.Context, key, contentType string, content *io.SectionReader) error {
	return b.explain(key, b.store.put(ctx, key, contentType, content))
}
