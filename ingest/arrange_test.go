package ingest_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
)

type tiedRow struct{ user, kind, time int }

// coarseLog has independent types on a clock so coarse that many tie, in the order in which they came.
func coarseLog(types int) (log []tiedRow) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 3000 {
		log = append(log, tiedRow{random.IntN(40), random.IntN(types), i / 100})
	}
	return log
}

func csvOf(log []tiedRow) string {
	return "user,type,time\n" + rows(len(log), func(i int) string { return fmt.Sprintf("u%d,t%d,%d", log[i].user, log[i].kind, log[i].time) })
}

// risingTies returns the share of a user's ties of different types that are in the order of their numbers.
func risingTies(t *testing.T, files *ingest.Files) (share float64, said string) {
	log, summary, err := files.Log(t.Context(), event.NewTypes())
	if err != nil {
		t.Fatal(err)
	}
	rising, all := 0.0, 0.0
	for _, s := range log.Sequences {
		for i := 1; i < len(s.Entries); i++ {
			if a, b := log.Types.Name(s.Entries[i-1].Type), log.Types.Name(s.Entries[i].Type); s.Entries[i-1].Time == s.Entries[i].Time && a != b {
				if all++; cmp.Or(len(a)-len(b), strings.Compare(a, b)) < 0 {
					rising++
				}
			}
		}
	}
	return rising / all, fmt.Sprint(summary.Notes)
}

func TestTiesThatAnExportSortedByTypeAreShuffled(t *testing.T) {
	for name, key := range map[string]func(tiedRow) []int{
		"time, type":         func(r tiedRow) []int { return []int{r.time, r.kind} },
		"time, user, type":   func(r tiedRow) []int { return []int{r.time, r.user, r.kind} },
		"user, time, type":   func(r tiedRow) []int { return []int{r.user, r.time, r.kind} },
		"user, type, time":   func(r tiedRow) []int { return []int{r.user, r.kind, r.time} },
		"type, time":         func(r tiedRow) []int { return []int{r.kind, r.time} },
		"newest first":       func(r tiedRow) []int { return []int{-r.time, r.kind} },
		"user, newest first": func(r tiedRow) []int { return []int{r.user, -r.time, r.kind} },
	} {
		for _, types := range []int{2, 3, 12} {
			log := coarseLog(types)
			slices.SortStableFunc(log, func(a, b tiedRow) int { return slices.Compare(key(a), key(b)) })
			if share, said := risingTies(t, stdin(csvOf(log))); share < 0.44 || share > 0.56 || !strings.Contains(said, "shuffled") {
				t.Errorf("%d types by %s: %.2f of the ties rise, and it said %s", types, name, share, said)
			}
			files := stdin(csvOf(log))
			files.Ties = ingest.AsWritten
			if share, _ := risingTies(t, files); share != 1 {
				t.Errorf("%d types by %s: %.2f of the ties rise as written", types, name, share)
			}
		}
	}
}

func TestTiesOfAProcessKeepTheirOrder(t *testing.T) {
	// Each case goes through the steps in the order of their names, some on one day.
	var log []tiedRow
	random := rand.New(rand.NewPCG(3, 4))
	for user := range 200 {
		for kind, day := 0, random.IntN(100); kind < 9; kind, day = kind+1+random.IntN(2), day+random.IntN(2) {
			log = append(log, tiedRow{user, kind, day})
		}
	}
	for range 2 {
		if share, said := risingTies(t, stdin(csvOf(log))); share != 1 {
			t.Errorf("%.2f of the ties rise, and it said %s", share, said)
		}
		slices.SortStableFunc(log, func(a, b tiedRow) int { return a.time - b.time })
	}
}

func TestAFileThatRunsNewestFirstGivesTheSameHistories(t *testing.T) {
	log := coarseLog(5)
	want, _ := readLog(t, stdin(csvOf(log)))
	for range 2 {
		backwards := slices.Clone(log)
		slices.Reverse(backwards)
		for _, memory := range []int{0, 1 << 12} {
			files := stdin(csvOf(backwards))
			files.Memory = memory
			if got, summary := readLog(t, files); !slices.Equal(got, want) || len(summary.Notes) != 1 {
				t.Errorf("the histories differ, and it said %v", summary.Notes)
			}
		}
		slices.SortStableFunc(log, func(a, b tiedRow) int { return a.user - b.user })
	}
	checkExports(t, []export{{name: "short", content: "user,type,time\nu,c,2\nu,b,2\nu,a,1", want: "u a 1; u b 2; u c 2", said: "--ties file"}})
}

func TestStrayDates(t *testing.T) {
	const last = "2027-02-28T00:00:00Z"
	clean := "user,type,time\n" + rows(112, func(i int) string { return fmt.Sprintf("u%d,a,2027-02-%02d", i%9, 1+i/4) })
	for _, c := range []struct {
		extra, end, said string
		events           int
	}{
		{"2027-03-05", "2027-03-05T00:00:00Z", "", 113},
		{"2028-02-28", last, "long after all others: 1. The first: standard input:114, on 2028-02-28", 113},
		{"2099-12-31", last, "stray:1", 112},
		{"1970-01-01", last, "stray:1", 112},
		{"2025-01-01", last, "long before all others: 1", 113},
	} {
		log, summary, err := stdin(clean+"u1,a,"+c.extra).Log(t.Context(), event.NewTypes())
		if err != nil {
			t.Fatal(err)
		}
		end, _ := ingest.End(log)
		said := fmt.Sprint(summary.Skipped, summary.Notes)
		if string(ingest.AppendTime(nil, end, false)) != c.end || log.Events() != c.events || !strings.Contains(said, c.said) || c.said == "" && summary.Notes != nil {
			t.Errorf("%s: %d events until %s, and it said %s", c.extra, log.Events(), end.UTC(), said)
		}
	}
	files := stdin(clean + "u1,a,1970-01-01")
	files.KeepStrays = true
	if got, _ := inOrder(t, files); !strings.HasPrefix(got, "u1 a 1970-01-01") {
		t.Errorf("got %.40s", got)
	}
}

func TestVisitsFarApartAreNoStrays(t *testing.T) {
	histories, summary := readLog(t, stdin("user,type,time\n"+rows(120, func(i int) string { return fmt.Sprintf("u%d,a,%d", i%10, 1_500_000_000+i/10*120*86400) })))
	if strings.Count(histories[0], "@") != 12 || summary.Notes != nil {
		t.Errorf("got %s, and it said %v", histories[0], summary.Notes)
	}
}
