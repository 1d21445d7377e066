package trino

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quern-dev/quern/runner/warehouse"
)

// greeting is the reply to the first query of a session.
func greeting(connector string) string {
	const text = `{"name": "c", "type": "varchar", "typeSignature": {"rawType": "varchar", "arguments": []}}`
	return fmt.Sprintf(`{"id": "q", "columns": [%s, %[1]s], "data": [["434", %q]]}`, text, connector)
}

// signInServer stands in for a coordinator behind HTTPS. It knows one password and one token, and answers only the first query of a session.
func signInServer(t *testing.T, connector string) (host, dir string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		switch {
		case (user != "ada" || password != "p@ss/w%41") && r.Header.Get("Authorization") != "Bearer t0ken":
			http.Error(w, "Access Denied: "+password+r.Header.Get("Authorization"), http.StatusUnauthorized)
		case r.Method == http.MethodPost:
			_, _ = fmt.Fprintf(w, `{"id": "q", "nextUri": "https://%s/next"}`, r.Host)
		default:
			_, _ = fmt.Fprint(w, greeting(connector))
		}
	}))
	t.Cleanup(server.Close)
	dir = t.TempDir()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "ca.pem"), certificate, 0o600), os.WriteFile(filepath.Join(dir, "token"), []byte("t0ken\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	return strings.TrimPrefix(server.URL, "https://"), dir
}

func TestSigningIn(t *testing.T) {
	host, dir := signInServer(t, "iceberg")
	for url, problem := range map[string]string{
		"trino://ada:p@ss/w%41@HOST/Lake/Shop?sslrootcert=ca.pem":          "",
		"trino://ada:p%40ss%2Fw%2541@HOST/lake/shop?sslrootcert=ca.pem":    "",
		"trino://ada@HOST/lake/shop?sslrootcert=ca.pem&token=t0ken":        "",
		"trino://ada@HOST/lake/shop?sslrootcert=ca.pem&token_file=token":   "",
		"trino://ada:s3cret@HOST/lake/shop?sslrootcert=ca.pem":             "401",
		"trino://ada@HOST/lake/shop?sslrootcert=ca.pem&token=s3cret":       "401",
		"trino://ada:s3cret@HOST/lake/shop":                                "certificate",
		"trino://ada:s3cret@HOST/lake/shop?ssl=false":                      "unencrypted",
		"trino://ada@HOST/lake/shop?ssl=false&token=s3cret":                "unencrypted",
		"trino://ada:s3cret@HOST/lake/shop?token=s3cret":                   "not both",
		"trino://ada:s3cret@HOST/lake":                                     "catalog/schema",
		"trino://HOST/lake/shop":                                           "user@",
		"trino://ada@HOST/lake/shop?ssl=no":                                "the options are",
		"trino://ada@HOST/lake/shop?sslrootcert=ca.pem&token_file=nowhere": "no such file",
	} {
		session, err := Connect(t.Context(), warehouse.Config{URL: strings.Replace(url, "HOST", host, 1), Dir: dir})
		switch {
		case err == nil && problem == "":
			if server := session.Server(); server.Major != 434 || server.Database != "lake" || server.Schema != "shop" {
				t.Errorf("%s reaches %+v", url, server)
			}
			must(t, session.Close())
		case err == nil || problem == "" || !strings.Contains(err.Error(), problem) || strings.Contains(err.Error(), "s3cret"):
			t.Errorf("%s gives the error %v, want %q", url, err, problem)
		}
	}
}

func TestOnlyIcebergCatalogsAreWritten(t *testing.T) {
	host, dir := signInServer(t, "hive")
	config := warehouse.Config{URL: "trino://ada@" + host + "/old/shop?sslrootcert=ca.pem&token=t0ken", Dir: dir}
	if _, err := Connect(t.Context(), config); err == nil || !strings.Contains(err.Error(), "old.schema.table") {
		t.Errorf("got the error %v", err)
	}
	config.ReadOnly = true
	session, err := Connect(t.Context(), config)
	must(t, err)
	must(t, session.Close())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
