package totals_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/totals"
)

const day = 24 * time.Hour

var monday = event.FromTime(time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC))

func at(d time.Duration) event.Time { return monday + event.Time(d) }

// draw returns Poisson arrivals of bursts, at a rate for each hour that may change every minute. Events are worth 20 on average.
func draw(seed uint64, span time.Duration, burst int, rate func(time.Duration) float64) (points []totals.Point) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for from := time.Duration(0); from < span; from += time.Minute {
		for t := rng.ExpFloat64() * 60 / rate(from); t < 1; t += rng.ExpFloat64() * 60 / rate(from) {
			for range 1 + rng.IntN(burst) {
				points = append(points, totals.Point{Time: at(from + time.Duration(t*float64(time.Minute))), Weight: 1, Amount: float32(20 * rng.ExpFloat64())})
			}
		}
	}
	return points
}

// office is busy from 9 to 17 on weekdays.
func office(t time.Duration) float64 {
	if hour := t % day / time.Hour; t/day%7 < 5 && hour >= 9 && hour < 17 {
		return 200
	}
	return 20
}

func follow(points []totals.Point, moment, horizon time.Duration) *totals.Path {
	s := totals.Series{points}
	start, _ := s.Start(at(moment))
	return totals.New(s, start, at(moment), []time.Duration{horizon}).Follow(s)[0]
}

func TestAForecastIsNearTheTrueRate(t *testing.T) {
	step := func(t time.Duration) float64 { return 50 + 100*float64(min(1, t/(25*day))) }
	growth := func(t time.Duration) float64 { return 20 * math.Exp2(t.Hours()/24/14) }
	for name, c := range map[string]struct {
		rate            func(time.Duration) float64
		moment, horizon time.Duration
		tolerance       float64
	}{
		"the first hour of work":     {office, 28*day + 9*time.Hour, time.Hour, 0.1},
		"an hour across its end":     {office, 28*day + 990*time.Minute, time.Hour, 0.1},
		"a Saturday":                 {office, 26 * day, day, 0.1},
		"a Monday":                   {office, 28 * day, day, 0.05},
		"a month from four weeks":    {office, 28 * day, 30 * day, 0.05},
		"two days after a new level": {step, 27 * day, day, 0.1},
		"growth":                     {growth, 56 * day, 2 * day, 0.06},
		"an hour from 20 minutes":    {func(time.Duration) float64 { return 3000 }, 20 * time.Minute, time.Hour, 0.1},
	} {
		want := 0.0
		for d := c.moment; d < c.moment+c.horizon; d += time.Minute {
			want += c.rate(d) / 60
		}
		got := follow(draw(1, c.moment, 1, c.rate), c.moment, c.horizon).Period(0)
		if math.Abs(got.Count.Mean/want-1) > c.tolerance || math.Abs(got.Amount.Mean/want/20-1) > c.tolerance+0.05 {
			t.Errorf("%s: got %+v, want %.0f events worth 20 each", name, got, want)
		}
	}
}

func TestIntervalsHoldFourInFive(t *testing.T) {
	for _, burst := range []int{1, 12} {
		path := follow(draw(2, 40*day, burst, office), 40*day, 3*time.Hour)
		var low, high, amounts float64
		const periods = 200
		for back := 1; back <= periods; back++ {
			p := path.Period(back)
			if p.ActualCount < p.Count.P10 {
				low += 1.0 / periods
			} else if p.ActualCount > p.Count.P90 {
				high += 1.0 / periods
			}
			if p.Amount.P10 <= p.ActualAmount && p.ActualAmount <= p.Amount.P90 {
				amounts += 1.0 / periods
			}
		}
		if math.Abs(low-0.1) > 0.055 || math.Abs(high-0.1) > 0.055 || math.Abs(amounts-0.8) > 0.08 {
			t.Errorf("in bursts of up to %d: %.2f fell under p10, %.2f over p90, and %.2f of amounts between", burst, low, high, amounts)
		}
	}
}

func TestALaunchNeitherLowersTheTotalNorBlowsUpItsInterval(t *testing.T) {
	const moment, perDay = 365 * day, 96
	steady := draw(5, moment, 1, func(time.Duration) float64 { return 2 })
	for name, c := range map[string]struct {
		before       float64
		age, horizon time.Duration
	}{
		"a new type":       {1e-9, 60 * day, 30 * day},
		"a newer type":     {1e-9, 20 * day, 30 * day},
		"a week of it":     {1e-9, 20 * day, 7 * day},
		"after a trickle":  {0.05, 60 * day, 30 * day},
		"a week after one": {0.05, 20 * day, 7 * day},
	} {
		launched := draw(6, moment, 1, func(t time.Duration) float64 {
			if t < moment-c.age {
				return c.before
			}
			return perDay / 24
		})
		got := totals.New(totals.Series{steady, launched}, monday, at(moment), []time.Duration{c.horizon}).Follow(totals.Series{launched})[0].Period(0)
		want := perDay * float64(c.horizon/day)
		if math.Abs(got.Count.Mean/want-1) > 0.2 || got.Count.P90 < want || got.Count.P90 > 3*want || got.Amount.P90 > 3*20*want {
			t.Errorf("%s: got %+v, want %.0f events worth 20 each", name, got, want)
		}
	}
}

func TestAPastForecastOwesNothingToWhatFollowed(t *testing.T) {
	usual := draw(3, 20*day, 1, office)
	stopped := usual[:slices.IndexFunc(usual, func(p totals.Point) bool { return p.Time > at(18*day) })]
	a, b := follow(usual, 20*day, day).Period(2), follow(stopped, 20*day, day).Period(2)
	if count, _ := (totals.Series{usual}).Sum(a.From, a.Until); a.Count != b.Count || a.Amount != b.Amount || a.ActualCount != count || b.ActualCount != 0 {
		t.Errorf("got %+v, and without the later events %+v", a, b)
	}
}

func TestAStrayEventDoesNotStartTheSeries(t *testing.T) {
	points := draw(4, 3*day, 1, office)
	stray := []totals.Point{{Time: at(-9000 * day), Weight: 1}}
	if start, ok := (totals.Series{points, stray}).Start(at(3 * day)); !ok || start != points[0].Time {
		t.Errorf("it starts at %v, want %v", start.UTC(), points[0].Time.UTC())
	}
	if _, ok := (totals.Series{points}).Start(at(-day)); ok {
		t.Error("it starts before its first event")
	}
}

func BenchmarkAYearOfOneType(b *testing.B) {
	points := draw(5, 365*day, 1, func(t time.Duration) float64 { return office(t) / 50 })
	s := totals.Series{points}
	f := totals.New(s, monday, at(365*day), []time.Duration{time.Hour, day, 7 * day})
	for b.Loop() {
		for _, path := range f.Follow(s) {
			path.Period(0)
		}
	}
}
