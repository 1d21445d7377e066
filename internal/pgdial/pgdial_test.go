package pgdial_test

import (
	"errors"
	"io"
	"net"
	"runtime/debug"
	"testing"
	"time"

	"github.com/lib/pq"

	"github.com/quern-dev/quern/internal/pgdial"
)

func TestTheSocketThatWasRefusedTLSIsClosed(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection would close it too
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer func() { must(server.Close()) }()
	config, err := pq.NewConfig("postgres://u@" + server.Addr().String() + "/d?sslmode=prefer")
	must(err)
	go func() { _, _ = pgdial.Connector{Config: config}.Connect(t.Context()) }() // the server never lets it in

	first, err := server.Accept()
	must(err)
	request := make([]byte, 8)
	_, err = io.ReadFull(first, request)
	must(err)
	_, err = first.Write([]byte("N"))
	must(err)
	second, err := server.Accept()
	must(err)
	must(first.SetDeadline(time.Now().Add(30 * time.Second)))
	if _, err := first.Read(request); !errors.Is(err, io.EOF) {
		t.Errorf("reading the first socket gives %v, want its end", err)
	}
	must(errors.Join(first.Close(), second.Close()))
}
