// Package buckettest gives tests a bucket on a throwaway S3 server.
package buckettest

import (
	"bytes"
	"io"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

// Bucket is s3://lake, as another program would reach it.
type Bucket struct {
	Endpoint string
	t        testing.TB
	client   *s3.Client
}

var name = aws.String("lake")

// New starts a server with an empty bucket, and points the environment at it.
func New(t testing.TB) *Bucket {
	t.Helper()
	b := &Bucket{Endpoint: warehousetest.S3(t), t: t}
	b.client = s3.New(s3.Options{
		BaseEndpoint: &b.Endpoint, Region: "us-east-1", UsePathStyle: true, RetryMaxAttempts: 10, DisableLogOutputChecksumValidationSkipped: true,
		Credentials: credentials.NewStaticCredentialsProvider(warehousetest.S3AccessKey, warehousetest.S3SecretKey, ""),
	})
	_, err := b.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: name})
	b.must(err)
	return b
}

func (b *Bucket) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Put writes an object.
func (b *Bucket) Put(key, content string) {
	b.t.Helper()
	_, err := b.client.PutObject(b.t.Context(), &s3.PutObjectInput{Bucket: name, Key: &key, Body: bytes.NewReader([]byte(content))})
	b.must(err)
}

// Get reads an object.
func (b *Bucket) Get(key string) string {
	b.t.Helper()
	reply, err := b.client.GetObject(b.t.Context(), &s3.GetObjectInput{Bucket: name, Key: &key})
	b.must(err)
	content, err := io.ReadAll(reply.Body)
	b.must(err)
	b.must(reply.Body.Close())
	return string(content)
}

// Delete removes an object.
func (b *Bucket) Delete(key string) {
	b.t.Helper()
	_, err := b.client.DeleteObject(b.t.Context(), &s3.DeleteObjectInput{Bucket: name, Key: &key})
	b.must(err)
}
