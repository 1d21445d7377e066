package spec

import (
	"regexp"
	"slices"
	"strings"
)

// bucketSchemes are those of the object stores.
var bucketSchemes = []string{"s3", "gs", "azblob"}

// InBucket reports whether a file's path names objects in a bucket.
func InBucket(path string) bool {
	scheme, _, isURL := strings.Cut(path, "://")
	return isURL && slices.Contains(bucketSchemes, strings.ToLower(scheme))
}

// settingsStart tells the question mark before an address's settings from one that is a wildcard.
var settingsStart = regexp.MustCompile(`\?[A-Za-z]\w*=`)

// CutSettings divides a bucket's address before its settings, as in ?region=eu-west-1. A path on disk has none.
func CutSettings(path string) (location, settings string) {
	at := settingsStart.FindStringIndex(path)
	if at == nil || !InBucket(path) {
		return path, ""
	}
	return path[:at[0]], path[at[0]+1:]
}

// Location is the file's path without any settings.
func (f *File) Location() string {
	location, _ := CutSettings(f.Path.Value)
	return location
}

// checkAddress reports a URL that is no file's, and one with a password, which messages and records would repeat.
func checkAddress(r *reader, path Setting) {
	scheme, rest, isURL := strings.Cut(path.Value, "://")
	host, _, _ := strings.Cut(rest, "/")
	switch {
	case !isURL || strings.ContainsAny(scheme, "/$"):
	case !InBucket(path.Value):
		r.fail(path.Pos, "a file cannot be at a %s:// address", scheme).WithHint("write a path on disk, or one that starts with s3://, gs:// or azblob://")
	case strings.ContainsAny(strings.Split(host, "?")[0], ":@"):
		r.fail(path.Pos, "a bucket's address holds only its name, and no keys, host or port").
			WithHint("put the keys in the environment, and add ?endpoint=https://… for another host")
	}
}
