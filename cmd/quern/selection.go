package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/runner"
)

// selection holds the flags that decide which statements a run sends. run and sql --script share them.
type selection struct {
	request runner.Request
	date    time.Time
}

// selectionFlags are the names of those flags.
var selectionFlags = []string{"changed", "exclude", "failed", "full-refresh", "keep-transitory", "since", "date", "from", "to"}

func (s *selection) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&s.request.Changed, "changed", false, "only the datasets whose definition differs from what was last built, and their readers")
	excludeFlag(cmd, &s.request.Exclude)
	flags.BoolVar(&s.request.Failed, "failed", false, "only the datasets that their space's last run did not complete")
	flags.BoolVar(&s.request.FullRefresh, "full-refresh", false, "read every source row, whatever a sync has seen")
	flags.BoolVar(&s.request.KeepTransitory, "keep-transitory", false, "keep the tables of transitory datasets")
	flags.Var(timeFlag{&s.request.Since, true}, "since", "make syncs read from `TIME` (UTC unless it has an offset)")
	flags.Var(timeFlag{&s.date, false}, "date", "the one processing `DATE` of partitions")
	flags.Var(timeFlag{&s.request.From, false}, "from", "the first processing `DATE`")
	flags.Var(timeFlag{&s.request.To, false}, "to", "the last processing `DATE`")
}

func excludeFlag(cmd *cobra.Command, names *[]string) {
	cmd.Flags().StringSliceVar(names, "exclude", nil, "leave out a space, a dataset or tag:`NAME`; may be repeated")
}

// requestFor returns the request that the flags make of some names.
func (s *selection) requestFor(names []string) (runner.Request, error) {
	request := s.request
	request.Names = names
	if !s.date.IsZero() {
		if !request.From.IsZero() || !request.To.IsZero() {
			return request, invalid("use either --date, or --from and --to")
		}
		request.From, request.To = s.date, s.date
	}
	if !request.To.IsZero() && request.To.Before(request.From) {
		return request, invalid("--from is after --to")
	}
	if request.FullRefresh && !request.Since.IsZero() {
		return request, invalid("use either --full-refresh or --since")
	}
	return request, nil
}

// timeFlag is a flag that takes a date, and with clock set also a time of day.
type timeFlag struct {
	value *time.Time
	clock bool
}

func (f timeFlag) String() string { return "" }

func (f timeFlag) Type() string { return "time" }

func (f timeFlag) Set(text string) error {
	layouts, advice := []string{time.DateOnly}, "write a date as 2024-01-31"
	if f.clock {
		advice = "write a time as 2024-01-31, 2024-01-31T08:30:00 or 2024-01-31T08:30:00+01:00"
		for _, clock := range []string{"T15:04:05", "T15:04"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
				layouts = append(layouts, time.DateOnly+clock+zone)
			}
		}
	}
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			// The zero time would mean that the flag is absent.
			*f.value = parsed.UTC()
			if parsed.IsZero() {
				return errors.New("choose a time after 0001-01-01")
			}
			return nil
		}
	}
	return errors.New(advice)
}
