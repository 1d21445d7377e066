// Withtrino runs a command while one throwaway Trino is up, so that the tests of several packages share it.
// The command finds it in QUERN_TEST_TRINO_URL.
package main

import (
	"fmt"
	"os"
	"os/exec"

	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func main() {
	command := exec.Command(os.Args[1], os.Args[2:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := warehousetest.WithTrino(command); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
