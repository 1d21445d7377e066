package bucket

import (
	"errors"
	"fmt"
	"net/url"
	"testing"
)

func TestAFailedRequestShowsNoSignature(t *testing.T) {
	failed := &url.Error{Op: "Get", URL: "https://test.example/lake/a.csv?sig=hush", Err: errors.New("connection refused")}
	err := (&Bucket{root: "azblob://lake/"}).explain("a.csv", fmt.Errorf("blob: %w", failed))
	if err.Error() != "azblob://lake/a.csv: connection refused" {
		t.Error(err)
	}
}
