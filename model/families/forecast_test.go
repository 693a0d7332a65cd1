package families_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
)

// These tests hold every family to the contract of model.Model.

func eachFamily(t *testing.T, check func(t *testing.T, options families.Options)) {
	for _, name := range families.Names()[1:] {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, families.Options{Family: name})
		})
	}
}

func mustFit(t testing.TB, job model.Job, options families.Options) *families.Snapshot {
	t.Helper()
	snapshot, err := families.Fit(t.Context(), job, options)
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

// smallJob has dates, ties, censoring and dependence between types.
func smallJob() model.Job {
	return sim.Job(sim.Planted(5, 1), sim.Options{Users: 40, Duration: 2 * time.Minute, Start: 1.8e18, Leavers: 0.2, Tick: 100 * time.Millisecond})
}

// officeJob has gaps of hours that end in office hours only, which brings in the daily clock.
func officeJob() model.Job {
	return jobOf(60, 20, func(user, i int, last event.Time, draw func() float64) (string, event.Time) {
		const hour = event.Time(time.Hour)
		next := max(last, 1.8e18) + event.Time(30*draw()*float64(hour))/1e9*1e9
		if at := next % (24 * hour); at < 9*hour || at >= 17*hour {
			next += 24*hour - at + 9*hour + at/3e9*1e9
		}
		return []string{"open", "reply", "close"}[(user+i)%3], next
	})
}

func TestClosedFormsMatchIntegrationOfTheIntensities(t *testing.T) {
	eachFamily(t, func(t *testing.T, options families.Options) {
		for _, job := range []model.Job{smallJob(), officeJob()} {
			m := mustFit(t, job, options).Model
			predictor, domain := m.NewPredictor(job.Upper.Types), m.Domain()
			for _, s := range job.Upper.Samples[:4] {
				f := predictor.Forecast(&s.History)
				for _, silence := range []float64{0, min(f.Gap(0.5), domain.Horizon/4)} {
					checkByIntegration(t, f, domain, silence)
				}
			}
		}
	})
}

// checkByIntegration steps from a silence to the horizon by the midpoint rule.
func checkByIntegration(t *testing.T, f model.Forecast, domain *model.Domain, silence float64) {
	for row, share := range f.Shares(silence) {
		near(t, "a share", float64(share), f.Intensity(row, silence)/f.Total(silence), 1e-5)
	}
	t.Helper()
	const steps = 40_000
	next, hazard, from := make([]float64, domain.Vocabulary.Rows()), 0.0, silence
	for step := 1; step <= steps; step++ {
		until := silence + (domain.Horizon-silence)*math.Pow(float64(step)/steps, 3)
		middle, total := (from+until)/2, 0.0
		for row := range next {
			total += f.Intensity(row, middle)
		}
		for row := range next {
			next[row] += f.Intensity(row, middle) / total * math.Exp(-hazard) * -math.Expm1(-total*(until-from))
		}
		hazard, from = hazard+total*(until-from), until
		if step%4000 == 0 {
			closed := f.Hazard(until)
			near(t, "Total", f.Total(middle), total, 1e-5*total)
			near(t, "Hazard", closed-f.Hazard(silence), hazard, 3e-3*hazard+1e-4)
			near(t, "Gap", f.Gap(closed), until, 1e-5*until)
		}
	}
	for row, chance := range f.Next(silence) {
		near(t, "Next", float64(chance), next[row]/-math.Expm1(-hazard), 3e-3)
	}
}

func near(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Fatalf("%s is %g, want %g ± %g", what, got, want, tolerance)
	}
}

func predictions(m model.Model, data *model.Data) []model.Prediction {
	oracle := model.NewOracle(m, data.Types, model.DefaultQuery())
	all := make([]model.Prediction, len(data.Samples))
	for i := range all {
		all[i] = *oracle.Predict(&data.Samples[i].History, 0)
		all[i].Next, all[i].Within = slices.Clone(all[i].Next), slices.Clone(all[i].Within)
	}
	return all
}

func samePrediction(a, b model.Prediction) bool {
	return a.Intensity == b.Intensity && a.Wait == b.Wait && slices.Equal(a.Next, b.Next) && slices.Equal(a.Within, b.Within)
}

func TestASeedGivesOneFileWhichServesTheSame(t *testing.T) {
	eachFamily(t, func(t *testing.T, options families.Options) {
		job := smallJob()
		fitted := mustFit(t, job, options)
		job.Workers = 3
		file, err := fitted.Encode()
		again, errAgain := mustFit(t, job, options).Encode()
		if err := errors.Join(err, errAgain); err != nil || !bytes.Equal(file, again) {
			t.Fatalf("one and three workers wrote different files (%v)", err)
		}
		read, err := families.Decode(file)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.EqualFunc(predictions(fitted.Model, job.Upper), predictions(read.Model, job.Upper), samePrediction) {
			t.Error("the model predicts differently after it is saved and read")
		}
	})
}

// CI also runs this on emulated processors, so it is short, and reaches every kernel that training and serving use.
func TestEveryFamilyTrainsAndPredictsWithAWatchHead(t *testing.T) {
	eachFamily(t, func(t *testing.T, options families.Options) {
		job := smallJob()
		watched := job.Lower.Types.Name(0)
		options.Watched, options.Graph.Passes = []string{watched}, 2
		snapshot := mustFit(t, job, options)
		if got, least := eval.Score(snapshot.Model, job.Upper, 1).LogLikelihood, eval.Score(snapshot.Poisson, job.Upper, 1).LogLikelihood-0.1; !(got > least) {
			t.Errorf("the log-likelihood is %g, want over %g", got, least)
		}
		oracle := snapshot.NewOracle(job.Upper.Types, model.Query{Top: 5, Watch: []model.Watch{{Type: watched, Seconds: 5}}})
		if p := oracle.Predict(&job.Upper.Samples[0].History, 0); !(0 < p.Watched[0].P && p.Watched[0].P < 1 && p.Next[0].P >= 0.2) {
			t.Errorf("the prediction is %+v", p)
		}
	})
}

func TestAPredictionAllocatesNothing(t *testing.T) {
	job := smallJob()
	for _, name := range families.Names()[1:] {
		oracle := model.NewOracle(mustFit(t, job, families.Options{Family: name}).Model, job.Upper.Types, model.DefaultQuery())
		allocations := testing.AllocsPerRun(5, func() {
			for i := range job.Upper.Samples {
				oracle.Predict(&job.Upper.Samples[i].History, float64(i%2))
			}
		})
		if allocations != 0 {
			t.Errorf("%s allocates %g times", name, allocations)
		}
	}
}

func TestIndependentTypesCannotBePredicted(t *testing.T) {
	job := sim.Job(sim.Independent(10), sim.Options{Users: 200, Events: 30, Seed: 1})
	test := sim.Data(sim.Independent(10), sim.Options{Users: 600, Events: 30, Seed: 2})
	eachFamily(t, func(t *testing.T, options families.Options) {
		scores := eval.Score(mustFit(t, job, options).Model, test, 1)
		near(t, "the log-likelihood", scores.LogLikelihood, -1-math.Ln10, 0.04)
		near(t, "the accuracy", scores.Accuracy, 0.1, 0.01)
	})
}

func TestChangingAnEventChangesNoEarlierPrediction(t *testing.T) {
	eachFamily(t, func(t *testing.T, options families.Options) {
		m := mustFit(t, smallJob(), options).Model
		log := sim.Log(sim.Planted(5, 1), sim.Options{Users: 1, Events: 80, Start: 1.8e18})
		observation := model.Observation{Limits: event.DefaultLimits()}
		before := predictions(m, model.NewData(log, observation))
		const changed = 70
		entries := log.Sequences[0].Entries
		entries[changed].Type, entries[changed].Time = (entries[changed].Type+1)%5, entries[changed+1].Time
		after := predictions(m, model.NewData(log, observation))
		if !slices.EqualFunc(before[:changed], after[:changed], samePrediction) {
			t.Error("an earlier prediction changed")
		}
		if options.Family != "poisson" && samePrediction(before[changed], after[changed]) {
			t.Error("the event's own prediction did not change")
		}
	})
}

func TestExtremeGapsGiveFiniteOrderedOutput(t *testing.T) {
	job := jobOf(40, 12, func(_, _ int, last event.Time, draw func() float64) (string, event.Time) {
		gap := []time.Duration{0, time.Microsecond, 400 * 24 * time.Hour}[int(3*draw())]
		return []string{"a", "b"}[int(2*draw())], max(last, 1e18) + event.Time(gap)
	})
	eachFamily(t, func(t *testing.T, options families.Options) {
		m := mustFit(t, job, options).Model
		if scores := eval.Score(m, job.Upper, 1); !(math.Abs(scores.LogLikelihood) < 1e3) {
			t.Errorf("the log-likelihood is %g", scores.LogLikelihood)
		}
		for _, p := range predictions(m, job.Upper) {
			waits, chances := []float64{0, p.Wait.P10, p.Wait.P50, p.Wait.P90}, []float64{0, p.Within[0].P, p.Within[1].P, p.Within[2].P, 1}
			if !slices.IsSorted(waits) || !slices.IsSorted(chances) || !(p.Intensity > 0) || math.IsInf(p.Intensity, 0) {
				t.Fatalf("predicted %+v", p)
			}
			near(t, "the sum of chances", p.Next[0].P+p.Next[1].P, 1, 1e-4)
		}
	})
}

func TestThinDataIsRefusedInWords(t *testing.T) {
	for name, job := range map[string]model.Job{
		"few events": sim.Job(sim.Independent(2), sim.Options{Users: 5, Events: 4}),
		"no time":    jobOf(20, 10, func(int, int, event.Time, func() float64) (string, event.Time) { return "a", 5 }),
	} {
		if _, err := families.Fit(t.Context(), job, families.Options{}); !errors.Is(err, model.ErrTooLittleData) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheLeastDataGivesAFileThatOpens(t *testing.T) {
	eachFamily(t, func(t *testing.T, options families.Options) {
		for seed := range uint64(4) {
			job := sim.Job(sim.Independent(1+int(seed)), sim.Options{Users: 15, Events: 6, Start: 1.8e18, Tick: time.Second, Seed: seed})
			file, err := mustFit(t, job, options).Encode()
			if err == nil {
				_, err = families.Decode(file)
			}
			if err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		}
	})
}

func TestADamagedFileIsRefusedInWords(t *testing.T) {
	file, err := mustFit(t, smallJob(), families.Options{Family: "markov"}).Encode()
	if err != nil {
		t.Fatal(err)
	}
	for want, damaged := range map[string][]byte{
		"not a nextwhen model file": []byte("user,type,time\n"),
		"checksum":                  file[:len(file)-1],
		"format 99":                 bytes.Replace(file, fmt.Appendf(nil, " %d ", families.FileVersion), []byte(" 99 "), 1),
	} {
		if _, err := families.Decode(damaged); err == nil || !bytes.Contains([]byte(err.Error()), []byte(want)) {
			t.Errorf("got %v, want a message with %q", err, want)
		}
	}
}
