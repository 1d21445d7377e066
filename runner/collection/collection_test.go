package collection

import (
	"testing"

	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"
)

func TestTLSIsNeededOffThisMachine(t *testing.T) {
	for url, want := range map[string]bool{
		"mongodb://db.example/shop": true, "mongodb://127.0.0.1:1,db.example:2/shop": true, "mongodb://db.example/shop?tls=false": false,
		"mongodb://localhost/shop": false, "mongodb://[::1]:1/shop": false, "mongodb://%2Ftmp%2Fm.sock/shop": false,
	} {
		address, err := connstring.ParseAndValidate(url)
		if err != nil || needsTLS(address) != want {
			t.Errorf("%s: %v, and needsTLS is not %v", url, err, want)
		}
	}
}
