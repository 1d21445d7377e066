package warehousetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/quern-dev/quern/runner/warehouse"
)

const (
	startTimeout = 5 * time.Minute
	nobody       = 65534
)

// watchdog runs a server until a line comes on its input, or the input closes because the test process
// has gone, in which case it also removes the data. Its arguments are a signal, a folder and the command.
const watchdog = `signal=$1 dir=$2; shift 2
exec 3<&0
"$@" 3<&- &
server=$!
{
  if read -r line <&3; then
    [ "$line" = stop ] && kill -s "$signal" "$server"
  else
    kill -s "$signal" "$server"; sleep 1; rm -rf "$dir"
  fi
} &
wait "$server"`

// server is one throwaway database server.
type server struct {
	program *program
	connect warehouse.Connector
	binary  string
	durable bool

	mutex sync.Mutex
	err   error
	dir   string
	port  int
	// input is the watchdog's, and nil while the server is not running.
	input  io.WriteCloser
	exited chan struct{}
}

func (s *server) dataDir() string { return filepath.Join(s.dir, "data") }

func (s *server) url() string { return fmt.Sprintf(s.program.url, s.port) }

func (s *server) ensure() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.dir != "" || s.err != nil {
		return s.err
	}
	s.err = s.initialize()
	if s.err != nil {
		return s.err
	}
	for range 3 { // another process may take the port first
		s.port, s.err = freePort()
		if s.err == nil {
			s.err = s.start()
		}
		if s.err == nil {
			break
		}
	}
	return s.err
}

func (s *server) initialize() (err error) {
	s.dir, err = os.MkdirTemp("", "quern-"+s.program.name+"-")
	if err != nil {
		return err
	}
	command := s.command(s.program.initialize(s))
	if command.SysProcAttr.Credential != nil {
		if err := os.Chown(s.dir, nobody, nobody); err != nil {
			return err
		}
	}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command.Path, err, output)
	}
	return nil
}

// command makes a process in a group of its own, so that Ctrl-C leaves the watchdog to clean up.
func (s *server) command(arguments []string) *exec.Cmd {
	command := exec.Command(arguments[0], arguments[1:]...)
	command.Dir, command.SysProcAttr = s.dir, &syscall.SysProcAttr{Setpgid: true}
	if s.program.refusesRoot && os.Geteuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return command
}

func (s *server) start() error {
	arguments := append([]string{"/bin/sh", "-c", watchdog, "watchdog", s.program.crash, s.dir}, s.program.serve(s)...)
	if !s.durable {
		arguments = append(arguments, s.program.hasty...)
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	watched, input, err := os.Pipe()
	if err != nil {
		return errors.Join(err, log.Close())
	}
	command := s.command(arguments)
	command.Stdin, command.Stdout, command.Stderr = watched, log, log
	if err := errors.Join(command.Start(), watched.Close(), log.Close()); err != nil {
		return errors.Join(err, input.Close())
	}
	exited := make(chan struct{})
	s.input, s.exited = input, exited
	go func() {
		defer close(exited)
		_ = command.Wait() // a server only ever ends by a signal, or by failing to start
	}()
	if err := s.awaitReady(); err != nil {
		s.stop()
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

func (s *server) awaitReady() error {
	for begun := time.Now(); ; {
		session, err := s.connect(context.Background(), warehouse.Config{URL: s.url()})
		if err == nil {
			return session.Close()
		}
		if time.Since(begun) > startTimeout {
			return err
		}
		select {
		case <-s.exited:
			return errors.New("the server exited")
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func (s *server) stop() {
	if s.input == nil {
		return
	}
	order := "stop"
	select {
	case <-s.exited:
		order = "leave" // its process id may be someone else's by now
	default:
	}
	_, _ = fmt.Fprintln(s.input, order) // the watchdog may have gone with the server
	<-s.exited
	_ = s.input.Close()
	s.input = nil
}

func (s *server) restart() error {
	if err := s.ensure(); err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stop()
	s.err = s.start()
	return s.err
}

func (s *server) remove() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stop()
	if err := os.RemoveAll(s.dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
