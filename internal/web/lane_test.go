package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// flood sends requests at once to a lane of width 2 whose work takes some time. It
// returns the number of answers with each code, and the most that worked at once.
func flood(requests int, work time.Duration) (codes map[int]int, most int) {
	var mu sync.Mutex
	var all sync.WaitGroup
	codes, working := map[int]int{}, 0
	note := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		working += change
		most = max(most, working)
	}
	handler := newLane(2).answer(func(ctx context.Context, _ *params) (reply, error) {
		note(1)
		defer note(-1)
		select {
		case <-time.After(work):
			return text(http.StatusOK, "done"), nil
		case <-ctx.Done():
			return reply{}, ctx.Err()
		}
	})
	for range requests {
		all.Go(func() {
			recorder := httptest.NewRecorder()
			handler(recorder, httptest.NewRequest(http.MethodGet, "/", nil))
			mu.Lock()
			defer mu.Unlock()
			codes[recorder.Code]++
		})
	}
	all.Wait()
	return codes, most
}

func TestALaneBoundsWorkWaitingAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if codes, most := flood(1000, time.Millisecond); most != 2 || codes[200] != maxWaiting || codes[429] != 1000-maxWaiting {
			t.Errorf("of many quick requests, %d worked at once, and the codes were %v", most, codes)
		}
		if codes, _ := flood(10, 2*time.Second); codes[200] != 6 || codes[429] != 4 {
			t.Errorf("of requests whose turns come at 0, 2, 4, 6 and 8 s, the codes were %v", codes)
		}
		began := time.Now()
		if codes, _ := flood(1, time.Hour); codes[503] != 1 || time.Since(began) != requestTimeout {
			t.Errorf("endless work ended after %s with %v", time.Since(began), codes)
		}
	})
}
