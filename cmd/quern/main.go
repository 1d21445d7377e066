// Quern compiles datasets described in YAML to SQL, and runs them inside the database.
//
// Each command has a file, which registers it. app.go holds what they share.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	_ "github.com/quern-dev/quern/cmd/quern/heapfloor"
	"github.com/quern-dev/quern/cmd/quern/terminal"
)

func main() {
	a := &app{args: os.Args[1:], in: os.Stdin, out: terminal.Open(os.Stdout), err: terminal.Open(os.Stderr)}
	ctx := interruptible()
	err := a.execute(ctx)
	if stopped, ok := errors.AsType[interruption](context.Cause(ctx)); ok && err != nil {
		err = stopped
	}
	os.Exit(a.finish(err))
}

// execute runs the command that the arguments name.
func (a *app) execute(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error, which is a bug in Quern: %v", cause)
		}
	}()
	defer a.close()
	if err := a.root().ExecuteContext(ctx); err != nil {
		return err
	}
	return a.out.Err()
}

// interruption is the signal that cancelled the command.
type interruption syscall.Signal

func (interruption) Error() string { return "interrupted" }

func (i interruption) status() int { return 128 + int(i) }

// interruptible returns a context that the first SIGINT, SIGTERM or SIGHUP cancels. A further SIGINT or SIGTERM ends the process.
func interruptible() context.Context {
	// A reader that goes away, as head does, must not kill a run half way.
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		cancel(interruption((<-signals).(syscall.Signal)))
		for next := range signals {
			if next != syscall.SIGHUP { // a terminal that closes sends it twice
				os.Exit(interruption(next.(syscall.Signal)).status())
			}
		}
	}()
	return ctx
}
