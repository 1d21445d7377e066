package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/cmd/quern/terminal"
	"github.com/quern-dev/quern/runner/engines"
	"github.com/quern-dev/quern/web"
	"github.com/quern-dev/quern/web/live"
)

const (
	adminKeyVariable = "QUERN_ADMIN_KEY"
	// minRemoteKeyLength is the least length of the admin key when other machines can reach the server.
	minRemoteKeyLength = 16
)

func init() { register(serveCommand) }

type serveFlags struct {
	listen, certificate, privateKey string
	hosts                           []string
	grace                           time.Duration
}

func serveCommand(a *app) *cobra.Command {
	var given serveFlags
	cmd := &cobra.Command{
		Use:     "serve",
		GroupID: groupBuild,
		Short:   "Start the web console, REST API and scheduler",
		Long: `Serve runs spaces on their schedules, and answers the console and the REST API.
It takes up edits to the project's files as they are saved.

The admin key is $` + adminKeyVariable + `. Without that, one is made and printed at each start.

Ctrl-C lets runs go on for the grace period, then cancels them and rolls back.`,
		Example: `  quern serve
  quern serve --listen :8443 --tls-cert cert.pem --tls-key key.pem`,
		Args: arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), given) },
	}
	flags := cmd.Flags()
	flags.StringVar(&given.listen, "listen", "127.0.0.1:8420", "the `HOST:PORT` to listen on")
	flags.StringArrayVar(&given.hosts, "allow-host", nil, "a further `NAME` that clients may reach the server by; may be repeated")
	flags.StringVar(&given.certificate, "tls-cert", "", "serve HTTPS with the certificate in this PEM `FILE`")
	flags.StringVar(&given.privateKey, "tls-key", "", "the PEM `FILE` of the certificate's private key")
	flags.DurationVar(&given.grace, "grace", 5*time.Second, "how long runs may go on after a signal to stop")
	a.tokenFlag(cmd)
	return cmd
}

func (a *app) serve(ctx context.Context, given serveFlags) error {
	config, err := a.serverConfig(given)
	if err != nil {
		return err
	}
	generated := config.AdminKey == ""
	if generated && printsToJournal() {
		return invalid("set %s: a key that the server makes is printed, and would stay in systemd's journal", adminKeyVariable)
	} else if generated {
		config.AdminKey = rand.Text()
	}
	listener, err := net.Listen("tcp", given.listen)
	if err != nil {
		return invalid("%w\n  hint: choose another address with --listen HOST:PORT", err)
	}
	defer func() { _ = listener.Close() }() // Serve has closed it, unless it never began.
	address := listener.Addr().(*net.TCPAddr)
	if !address.IP.IsLoopback() && len(config.AdminKey) < minRemoteKeyLength {
		return invalid("%s needs at least %d characters when other machines can reach the server", adminKeyVariable, minRemoteKeyLength)
	}
	server, err := web.New(ctx, config)
	if err != nil {
		return err
	}

	link := url.URL{Scheme: "http", Host: address.String(), Path: "/"}
	if address.IP.IsUnspecified() {
		link.Host = net.JoinHostPort("localhost", strconv.Itoa(address.Port))
	}
	if config.TLS != nil {
		link.Scheme = "https"
	} else if !address.IP.IsLoopback() {
		a.err.Printf("warning: keys and rows cross the network unencrypted; use --tls-cert and --tls-key, or a proxy with TLS\n")
	}
	a.out.Printf("Quern is serving at %s\n", a.out.Paint(terminal.Bold, link.String()))
	if generated {
		a.out.Printf("Admin key: %s\nSign in with %s#key=%[1]s\nSet %[3]s to keep one key across restarts.\n", config.AdminKey, link.String(), adminKeyVariable)
	}
	return server.Serve(ctx, listener)
}

// printsToJournal reports whether standard output is the stream that systemd has named by its device and inode.
func printsToJournal() bool {
	var out syscall.Stat_t
	return syscall.Fstat(syscall.Stdout, &out) == nil && os.Getenv("JOURNAL_STREAM") == fmt.Sprint(out.Dev, ":", out.Ino)
}

func (a *app) serverConfig(given serveFlags) (config web.Config, err error) {
	if err := a.requireProject(); err != nil {
		return config, err
	}
	options, err := a.options()
	if err != nil {
		return config, err
	}
	host, _, err := net.SplitHostPort(given.listen)
	if err != nil {
		return config, invalid("--listen takes HOST:PORT, as in 127.0.0.1:8420")
	}
	config = web.Config{
		Config: live.Config{
			Dir: a.folder(), Options: options, Engines: engines.All,
			AdminKey: strings.TrimSpace(os.Getenv(adminKeyVariable)), Log: slog.New(slog.NewTextHandler(a.err, nil)),
		},
		Hosts: given.hosts, Grace: given.grace,
	}
	if host != "" {
		config.Hosts = append(config.Hosts, host)
	}
	if given.certificate == "" && given.privateKey == "" {
		return config, nil
	}
	if given.certificate == "" || given.privateKey == "" {
		return config, invalid("--tls-cert and --tls-key go together")
	}
	pair, err := tls.LoadX509KeyPair(given.certificate, given.privateKey)
	if err != nil {
		return config, invalidError{fmt.Errorf("cannot use the certificate: %w", err)}
	}
	config.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	config.Hosts = append(config.Hosts, pair.Leaf.DNSNames...)
	return config, nil
}
