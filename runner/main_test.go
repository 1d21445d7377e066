package runner_test

import (
	"testing"

	"github.com/quern-dev/quern/runner/warehouse/warehousetest"
)

func TestMain(m *testing.M) {
	warehousetest.TakingTurns = [][2]string{{"postgres", "postgres18"}, {"mysql", "mariadb"}}
	warehousetest.Main(m)
}
