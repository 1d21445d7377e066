package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quern-dev/quern/catalog"
)

func TestReadsAgreeWithWhatWasRecorded(t *testing.T) {
	onEachEngine(t, func(t *testing.T, p place) {
		c, random := p.open(), rand.New(rand.NewPCG(5, 6))
		spaces, outcomes := []string{"a", "b", "c", ""}, []catalog.Status{catalog.Succeeded, catalog.Failed, catalog.Cancelled, ""}
		environments := []string{"", "prod"}
		var recorded []catalog.Run
		for range 60 {
			run := catalog.Run{Space: spaces[random.IntN(3)], Environment: environments[random.IntN(2)], Status: outcomes[random.IntN(3)]}
			run.ID = p.record(c, run.Space, run.Environment, run.Status)
			recorded = slices.Insert(recorded, 0, run)
		}
		for _, environment := range []string{"all", "", "prod"} {
			view := c
			if environment != "all" {
				view = c.In(environment)
			}
			expect := func(f catalog.Filter) (ids []int64) {
				for _, run := range recorded {
					if (environment == "all" || run.Environment == environment) && (f.Space == "" || run.Space == f.Space) &&
						(f.Status == "" || run.Status == f.Status) && (f.Before == 0 || run.ID < f.Before) && len(ids) < f.Limit {
						ids = append(ids, run.ID)
					}
				}
				return ids
			}
			for range 30 {
				filter := catalog.Filter{Space: spaces[random.IntN(4)], Status: outcomes[random.IntN(4)], Before: random.Int64N(60), Limit: 1 + random.IntN(9)}
				runs, err := view.History(t.Context(), filter)
				p.ok(err)
				want(t, fmt.Sprint(environment, filter), ids(runs), expect(filter))
				summaries, err := view.Summaries(t.Context(), filter)
				p.ok(err)
				want(t, "summaries", len(summaries), len(runs))
				for i, s := range summaries {
					want(t, "summary", []int64{s.ID, int64(s.DatasetCount), s.Inserted}, []int64{runs[i].ID, 1, runs[i].Datasets[0].Inserted})
				}
			}
			latest, err := view.LatestBySpace(t.Context())
			p.ok(err)
			for _, space := range spaces[:3] {
				want(t, "latest", latest[space].ID, expect(catalog.Filter{Space: space, Limit: 1})[0])
				completion, err := view.LastCompleted(t.Context(), space, "d")
				p.ok(err)
				want(t, "completed", completion.RunID, append(expect(catalog.Filter{Space: space, Status: catalog.Succeeded, Limit: 1}), 0)[0])
				history, err := view.DatasetHistory(t.Context(), space, "d", 5)
				p.ok(err)
				for i, id := range expect(catalog.Filter{Space: space, Limit: 5}) {
					want(t, "the dataset's history", []int64{history[i].Run, history[i].Inserted}, []int64{id, 7})
				}
			}
			found, err := view.Outcomes(t.Context())
			p.ok(err)
			newest := map[string]catalog.Outcome{}
			for _, outcome := range found {
				newest[outcome.Space] = outcome
			}
			for space, run := range latest {
				want(t, "outcome", newest[space], catalog.Outcome{Space: space, Dataset: "d", Run: run.ID, Status: run.Status})
			}
			counts, err := view.Counts(t.Context())
			p.ok(err)
			total := 0
			for _, count := range counts {
				want(t, "count", int(count.Runs), len(expect(catalog.Filter{Space: count.Space, Status: count.Status, Limit: 99})))
				total += int(count.Runs)
			}
			want(t, "total", total, len(expect(catalog.Filter{Limit: 99})))
		}
	})
}

func TestPruneKeepsLiveRunsAndSummaries(t *testing.T) {
	onEachEngine(t, func(t *testing.T, p place) {
		c := p.open()
		p.start(c, &catalog.Run{Space: "a", Status: catalog.Running})
		for _, space := range []string{"a", "a", "a", "b"} {
			p.record(c, space, "", catalog.Succeeded)
		}
		future := time.Now().Add(time.Hour)
		for _, step := range []struct {
			olderThan time.Time
			keepLast  int
			deleted   int64
			left      []int64
		}{{time.Now().Add(-time.Hour), 0, 0, []int64{5, 4, 3, 2, 1}}, {future, 1, 2, []int64{5, 4, 1}}, {future, 0, 2, []int64{1}}} {
			deleted, err := c.Prune(t.Context(), step.olderThan, step.keepLast)
			p.ok(err)
			runs, err := c.History(t.Context(), catalog.Filter{})
			p.ok(err)
			want(t, "deleted", deleted, step.deleted)
			want(t, "left", ids(runs), step.left)
		}
		var orphans int
		p.ok(p.direct().QueryRow("SELECT COUNT(*) FROM quern_run_datasets").Scan(&orphans))
		want(t, "datasets left", orphans, 0)
		completion, err := c.LastCompleted(t.Context(), "b", "d")
		p.ok(err)
		want(t, "last completed", completion.RunID, 5)
		want(t, "next id", p.record(c, "a", "", catalog.Failed), 6)
	})
}

func TestOneServerClaimsEachFiring(t *testing.T) {
	onEachEngine(t, func(t *testing.T, p place) {
		servers, at := []*catalog.Catalog{p.open(), p.open(), p.open()}, time.Date(2024, 1, 1, 2, 30, 0, 0, time.UTC)
		for _, step := range []struct{ n, winners int64 }{{1, 1}, {1, 0}, {3, 1}, {2, 0}} {
			var firings, cascades atomic.Int64
			atOnce(9, func(i int) {
				if won, err := servers[i%3].ClaimFiring(t.Context(), "s", "prod", at.AddDate(0, 0, int(step.n))); err != nil {
					t.Error(err)
				} else if won {
					firings.Add(1)
				}
				if won, err := servers[i%3].ClaimCascade(t.Context(), "s", "prod", catalog.Cursor(step.n)); err != nil {
					t.Error(err)
				} else if won {
					cascades.Add(1)
				}
			})
			want(t, "winners", []int64{firings.Load(), cascades.Load()}, []int64{step.winners, step.winners})
		}
		for environment, expected := range map[string]time.Time{"prod": at.AddDate(0, 0, 3), "dev": {}} {
			last, err := servers[0].LastFiring(t.Context(), "s", environment)
			p.ok(err)
			want(t, environment, last, expected)
		}
	})
}

func TestCursorFollowsTheOrderOfFinishing(t *testing.T) {
	onEachEngine(t, func(t *testing.T, p place) {
		c := p.open()
		var cursor catalog.Cursor
		next := func() []int64 {
			runs, after, err := c.In("").SucceededAfter(t.Context(), cursor)
			p.ok(err)
			cursor = after
			return ids(runs)
		}
		slow := p.start(c, &catalog.Run{Space: "slow", Status: catalog.Running})
		p.record(c, "quick", "", catalog.Succeeded)
		p.record(c, "broken", "", catalog.Failed)
		p.record(c, "quick", "dev", catalog.Succeeded)
		want(t, "first", next(), []int64{2})
		p.ok(slow.Finish(catalog.Succeeded, ""))
		want(t, "second", next(), []int64{1})
		want(t, "third", next(), nil)
	})
}
