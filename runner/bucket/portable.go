package bucket

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

// portable is a store behind the Go CDK, with what that leaves to each provider's own types.
type portable struct {
	bucket *blob.Bucket
	// listedTag and readTag return the ETag of a listed object, and of one that is being read.
	listedTag func(*blob.ListObject) *string
	readTag   func(*blob.Reader) *string
	// refusal puts a reply that reports an error into a few words, or returns nil for any other error.
	refusal func(error) error
}

// version drops the quotes that an ETag has in some replies and not in others.
func version(tag *string) string {
	if tag == nil {
		return ""
	}
	return strings.Trim(*tag, `"`)
}

func (p portable) explain(err error) error {
	if refused := p.refusal(err); refused != nil {
		return refused
	}
	return err
}

func (p portable) explainObject(err error) error {
	if gcerrors.Code(err) == gcerrors.NotFound {
		return fs.ErrNotExist
	}
	return p.explain(err)
}

func (p portable) list(ctx context.Context, prefix string, deep bool, visit func(Object)) error {
	options := &blob.ListOptions{Prefix: prefix}
	if !deep {
		options.Delimiter = "/"
	}
	for objects := p.bucket.List(options); ; {
		object, err := objects.Next(ctx)
		if err == io.EOF { //nolint:errorlint // a reply that was cut short may wrap it
			return nil
		} else if err != nil {
			return p.explain(err)
		}
		if !object.IsDir {
			visit(Object{object.Key, version(p.listedTag(object)), object.Size, object.MD5})
		}
	}
}

func (p portable) stat(ctx context.Context, key string) (Object, error) {
	found, err := p.bucket.Attributes(ctx, key)
	if err != nil {
		return Object{}, p.explainObject(err)
	}
	return Object{key, version(&found.ETag), found.Size, found.MD5}, nil
}

func (p portable) open(ctx context.Context, key string) (io.ReadCloser, string, error) {
	content, err := p.bucket.NewReader(ctx, key, nil)
	if err != nil {
		return nil, "", p.explainObject(err)
	}
	return content, version(p.readTag(content)), nil
}

func (p portable) put(ctx context.Context, key, contentType string, content *io.SectionReader) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	object, err := p.bucket.NewWriter(ctx, key, &blob.WriterOptions{ContentType: contentType})
	if err != nil {
		return p.explain(err)
	}
	if _, err = io.Copy(object, content); err != nil {
		abandon() // closing would otherwise publish what has been written
	}
	return p.explain(errors.Join(err, object.Close()))
}

// Transfers is how many objects are worth fetching at once.
const Transfers = 8

// tune keeps a connection for each transfer, and gives up on a store that has fallen silent.
func tune(transport *http.Transport) {
	transport.MaxIdleConnsPerHost, transport.DisableCompression = Transfers, true
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatientConn{conn}, nil
	}
}

func newClient() *http.Client {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 30 * time.Second}).DialContext, IdleConnTimeout: time.Minute,
	}
	tune(transport)
	return &http.Client{Transport: transport}
}

// impatientConn fails once nothing has passed in either direction for maxSilence.
type impatientConn struct{ net.Conn }

const maxSilence = 2 * time.Minute

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(maxSilence)) // only a closed connection refuses, and reading says so
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(maxSilence))
	return c.Conn.Write(p)
}
