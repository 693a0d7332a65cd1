package lowrank_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/lowrank"
	"github.com/nextwhen/nextwhen/model/sim"
)

var near = lowrank.Near

func fit(t testing.TB, job model.Job, options lowrank.Options) *lowrank.Model {
	t.Helper()
	m, err := lowrank.Fit(t.Context(), job, options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func encode(t testing.TB, m *lowrank.Model) []byte {
	t.Helper()
	data, err := json.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// between is the offspring from one of two groups to another.
var between = [2][2]float64{{0.5, 0.2}, {0.05, 0.4}}

// twoGroups returns a process on two groups of 50 types, numbered 0 to 99, with a share of its edges.
func twoGroups(density float64) (*sim.Hawkes, []lowrank.Link) {
	var names []string
	for u := range 100 {
		names = append(names, strconv.Itoa(u))
	}
	p, rng := sim.NewHawkes(names, slices.Repeat([]float64{0.001}, 100)), rand.New(rand.NewPCG(1, 2))
	var links []lowrank.Link
	for v, cause := range names {
		for u, effect := range names {
			if rng.Float64() < density {
				p.Connect(sim.Edge{Cause: cause, Effect: effect}, sim.Exponential(between[v/50][u/50]/50/density, 1))
				links = append(links, lowrank.Link{Cause: cause, Effect: effect})
			}
		}
	}
	return p, links
}

func TestTwoGroupsAreRecovered(t *testing.T) {
	for name, c := range map[string]struct {
		density float64
		options lowrank.Options
	}{"defaults": {density: 1}, "pure": {1, lowrank.Options{Rank: 2, Pure: true}}, "adjacency": {0.1, lowrank.Options{Rank: 2}}} {
		t.Run(name, func(t *testing.T) {
			p, links := twoGroups(c.density)
			if c.density < 1 {
				c.options.Adjacency = links
			}
			m := fit(t, sim.Job(p, sim.Options{Users: 1250, Duration: 100 * time.Second, Seed: 1}), c.options)
			if m.Rank() != 2 {
				t.Fatalf("rank %d, want 2", m.Rank())
			}
			embeddings, agree := m.Embeddings(), 0
			for _, e := range embeddings.Types {
				if u, _ := strconv.Atoi(e.Type); e.Group == u/50 {
					agree++
				}
			}
			if max(agree, 100-agree) < 98 {
				t.Errorf("%d types are grouped correctly, want 98", max(agree, 100-agree))
			}
			// The mean edge of each block, scaled back to a whole group.
			var sums, counts [2][2]float64
			for _, link := range links {
				v, _ := strconv.Atoi(link.Cause)
				u, _ := strconv.Atoi(link.Effect)
				sums[v/50][u/50] += m.Offspring(link)
				counts[v/50][u/50]++
			}
			for block := range 4 {
				j, i := block/2, block%2
				got := 50 * c.density * sums[j][i] / counts[j][i]
				t.Logf("%d correct; B[%d][%d] = %.3f", max(agree, 100-agree), j, i, got)
				near(t, fmt.Sprintf("B[%d][%d]", j, i), got, between[j][i], 0.05)
				if agree < 50 {
					near(t, "the groups' offspring", embeddings.Offspring[1-j][1-i], between[j][i], 0.08)
				} else {
					near(t, "the groups' offspring", embeddings.Offspring[j][i], between[j][i], 0.08)
				}
			}
		})
	}
}

// repeating returns types that excite only themselves.
func repeating(types int) *sim.Hawkes {
	names := sim.Independent(types).Types().Names()
	p := sim.NewHawkes(names, slices.Repeat([]float64{0.02 / float64(types)}, types))
	for _, name := range names {
		p.Connect(sim.Edge{Cause: name, Effect: name}, sim.Exponential(0.4, 2))
	}
	return p
}

// Distinct groups make held-out data prefer light smoothing, but it cannot speak for types that have yet to come.
func TestSharpGroupsLeaveRoomForNewTypes(t *testing.T) {
	job := catalogue(20_000, 200)
	m := fit(t, job, lowrank.Options{Rank: 8})
	chances := m.NewPredictor(job.Upper.Types).Forecast(&job.Upper.Samples[50].History).Next(0)
	if events := float64(chances[m.Domain().Vocabulary.Other()]) * float64(job.Lower.Events()); events < 0.2 {
		t.Errorf("new types are as likely as %.2f events, want about 0.1 for each group", events)
	}
}

// Whatever its decay, one exponential should be matched by one of the model's, and not by a mixture of two.
func TestOneExponentialIsFittedAtItsOwnDecay(t *testing.T) {
	for _, decay := range []float64{1, 1.4, 2, 2.8} {
		p := sim.NewHawkes([]string{"a"}, []float64{0.1})
		p.Connect(sim.Edge{Cause: "a", Effect: "a"}, sim.Exponential(0.7*decay, 1/decay))
		m := fit(t, sim.Job(p, sim.Options{Users: 600, Duration: 300 * time.Second}), lowrank.Options{Rank: 1, Pure: true})
		near(t, "the nearest decay", m.NearestDecay(decay), decay, 0.15*decay)
	}
}

func TestRepeatsAreLearnedUnlessPure(t *testing.T) {
	job := sim.Job(repeating(200), sim.Options{Users: 300, Duration: 200 * time.Second})
	m, pure := fit(t, job, lowrank.Options{Rank: 1}), fit(t, job, lowrank.Options{Rank: 1, Pure: true})
	if with, without := eval.Score(m, job.Upper, 1), eval.Score(pure, job.Upper, 1); with.Accuracy < 0.6 || without.Accuracy > 0.1 {
		t.Errorf("accuracy %.2f, and %.2f when pure", with.Accuracy, without.Accuracy)
	}
	strongest := m.Graph().Causes(7)[0]
	if strongest.Cause != 7 || m.Graph().Kind() != model.Offspring {
		t.Errorf("the strongest cause of row 7 is %+v", strongest)
	}
	near(t, "its offspring", strongest.Theta, 0.8, 0.08)
}

func TestATypeThatTrainingNeverSawIsPredictedByName(t *testing.T) {
	m := fit(t, sim.Job(repeating(20), sim.Options{Users: 200, Duration: 200 * time.Second}), lowrank.Options{Rank: 1})
	types := event.NewTypes("t03", "new", "t04", "newer")
	predict := func(first, second event.Type) []model.Candidate {
		h := &event.History{Entries: []event.Entry{{Type: first}, {Time: 1e9, Type: second}, {Time: 2e9, Type: second}}}
		return model.NewOracle(m, types, model.DefaultQuery()).Predict(h, 0).Next
	}
	known, unknown := predict(2, 0), predict(3, 1)
	for i, name := range []string{"new", "newer"} {
		if unknown[i].Type != name {
			t.Fatalf("next is %+v", unknown)
		}
		near(t, "its chance", unknown[i].P, known[i].P, 0.03)
		near(t, "its intensity", unknown[i].Intensity, known[i].Intensity, 0.01)
	}
	strangers := sim.Data(repeating(200), sim.Options{Users: 50, Duration: 200 * time.Second}) // their names are longer
	if accuracy := eval.Score(m, strangers, 1).Accuracy; accuracy < 0.6 {
		t.Errorf("accuracy %.2f on types that all lack a row", accuracy)
	}
}

func TestStrongestCausesAreFoundAmongManyTypes(t *testing.T) {
	m, err := lowrank.Unfitted(catalogue(30_000, 3000).Lower, 2)
	if err != nil {
		t.Fatal(err)
	}
	vocabulary := m.Domain().Vocabulary
	if vocabulary.Other() <= 2048 {
		t.Fatalf("%d types would all be ranked", vocabulary.Other())
	}
	offspring := make([]float32, vocabulary.Other())
	for cause := range offspring {
		offspring[cause] = float32(m.Offspring(lowrank.Link{Cause: vocabulary.Name(cause), Effect: vocabulary.Name(777)}))
	}
	got := m.Graph().Causes(777)[1:] // the first is its repeats
	for i, want := range model.Likeliest(nil, offspring, 9) {
		near(t, "offspring", got[i].Theta, want.P, 1e-5*want.P)
	}
}

func TestIndependentTypesLeakNothing(t *testing.T) {
	m := fit(t, sim.Job(sim.Independent(10), sim.Options{Users: 100, Events: 80}), lowrank.Options{})
	scores := eval.Score(m, sim.Data(sim.Independent(10), sim.Options{Users: 100, Events: 80, Seed: 1}), 1)
	near(t, "log-likelihood", scores.LogLikelihood, -1-math.Ln10, 0.04)
	near(t, "accuracy", scores.Accuracy, 0.1, 0.015)
}

func TestWorkersDoNotChangeTheModel(t *testing.T) {
	job := sim.Job(sim.Shop(), sim.Options{Users: 300, Events: 40})
	alone := encode(t, fit(t, job, lowrank.Options{Rank: 4}))
	job.Workers = 3
	if !bytes.Equal(alone, encode(t, fit(t, job, lowrank.Options{Rank: 4}))) {
		t.Error("three workers gave another model than one")
	}
	job.Seed++
	if bytes.Equal(alone, encode(t, fit(t, job, lowrank.Options{Rank: 4}))) {
		t.Error("another seed gave the same model")
	}
}

// With 40 sections, a fit of few groups is long flat, which must not end the search.
func TestManyGroupsAreFound(t *testing.T) {
	job := catalogue(20_000, 200)
	m := fit(t, job, lowrank.Options{})
	groups, pairs, together := map[int]int{}, 0, 0
	for _, e := range m.Embeddings().Types {
		if page, err := strconv.Atoi(e.Type); err == nil {
			groups[page] = e.Group
		}
	}
	for page := range 160 {
		if pairs++; groups[page] == groups[page+40] {
			together++
		}
	}
	if m.Rank() != 32 || together < pairs*9/10 {
		t.Errorf("rank %d, and %d of %d pairs from one section share a group", m.Rank(), together, pairs)
	}
}

func TestWarmStartKeepsGroupsAsTypesArrive(t *testing.T) {
	p, _ := twoGroups(1)
	old := fit(t, sim.Job(p, sim.Options{Users: 800, Duration: 100 * time.Second}), lowrank.Options{Rank: 2})
	job := sim.Job(p, sim.Options{Users: 500, Duration: 100 * time.Second, Seed: 1})
	job.Lower.Samples[0].Next, job.Lower.Samples[0].Censored = job.Lower.Types.Intern("!new"), false // it moves every row
	job.Warm = old
	for job.Seed = range uint64(3) { // a cold start numbers its groups by chance
		kept, now := 0, fit(t, job, lowrank.Options{Rank: 2}).Embeddings().Types[1:]
		for row, e := range old.Embeddings().Types {
			if now[row].Group == e.Group {
				kept++
			}
		}
		if kept < 90 {
			t.Errorf("seed %d: %d of 100 types kept their group", job.Seed, kept)
		}
	}
}

// cycling returns a job in which the gaps after users' events go round a list.
func cycling(tick float64, gaps ...time.Duration) model.Job {
	builder := event.NewLogBuilder(event.NewTypes())
	for user := range 20 {
		var at event.Time
		for i := range 30 {
			builder.Add(event.Event{User: strconv.Itoa(user), Type: strconv.Itoa(i % 2), Time: at, Undated: true})
			at += event.Time(gaps[(user+i)%len(gaps)])
		}
	}
	data := model.NewData(builder.Log(), model.Observation{Limits: event.DefaultLimits(), Tick: tick})
	return model.Job{Lower: data.With(data.Samples[:15*29]), Upper: data.With(data.Samples[15*29:]), Workers: 1}
}

// Only the clock can express a period. Large data must find that out from a part of itself.
func TestHeartbeatPredictsItsPeriod(t *testing.T) {
	for _, copies := range []int{1, 700} {
		job := cycling(1, time.Minute)
		job.Lower.Samples = slices.Repeat(job.Lower.Samples, copies)
		oracle := model.NewOracle(fit(t, job, lowrank.Options{}), job.Upper.Types, model.DefaultQuery())
		if wait := oracle.Predict(&job.Upper.Samples[9].History, 0).Wait; wait.P10 != 60 || wait.P50 != 60 {
			t.Errorf("%d copies: wait %+v, want 60 s", copies, wait)
		}
	}
}

func TestAPilotThatMissesEveryEventIsNotUsed(t *testing.T) {
	job := cycling(1, time.Minute, time.Second)
	silence := job.Lower.Samples[0]
	silence.Censored = true
	// A pilot takes the first 250 of each 750 samples here.
	part := slices.Concat(slices.Repeat([]model.Sample{silence}, 750-len(job.Lower.Samples)), job.Lower.Samples)
	job.Lower.Samples = slices.Repeat(part, 80)
	checkSane(t, model.NewOracle(fit(t, job, lowrank.Options{Rank: 1}), job.Upper.Types, model.DefaultQuery()).Predict(&silence.History, 0))
}

func TestExtremeGapsGiveOrderedAnswers(t *testing.T) {
	job := cycling(1e-6, 0, time.Microsecond, 400*24*time.Hour)
	for _, pure := range []bool{false, true} {
		oracle := model.NewOracle(fit(t, job, lowrank.Options{Pure: pure}), job.Upper.Types, model.DefaultQuery())
		for i := range job.Upper.Samples {
			checkSane(t, oracle.Predict(&job.Upper.Samples[i].History, float64(i%2)*1e9))
		}
	}
}

// Rates of a billion a second and of one a year must both fit in the loops' float32.
func TestBurstsBetweenLongSilencesAreLearned(t *testing.T) {
	job := cycling(1e-9, append([]time.Duration{40 * 365 * 24 * time.Hour}, slices.Repeat([]time.Duration{time.Nanosecond}, 60)...)...)
	m := fit(t, job, lowrank.Options{Rank: 2, Pure: true})
	// Types alternate at gaps of about 1.5 ns, so an exponential wait scores −ln(1.5e-9) − 1 = 19.3.
	if got := eval.Score(m, job.Upper, 1).LogLikelihood; !(got > 18) {
		t.Errorf("log-likelihood %.2f", got)
	}
}

// Gaps that repeat to the nanosecond make the clock's steepest steps.
func TestGapInvertsHazardWhenNoTickIsGiven(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := 0; i < 20 && !t.Failed(); i++ {
		gaps := []time.Duration{time.Duration(rng.IntN(4)), 1 + time.Duration(rng.IntN(4)), time.Duration(math.Pow(10, 10*rng.Float64()))}
		job := cycling(0, gaps...)
		predictor := fit(t, job, lowrank.Options{Rank: 1}).NewPredictor(job.Upper.Types)
		for _, s := range job.Upper.Samples[:10] {
			f := predictor.Forecast(&s.History)
			for _, hazard := range []float64{0.01, 0.1, math.Ln2, math.Ln10, 5} {
				near(t, fmt.Sprint("Hazard(Gap) on ", gaps), f.Hazard(f.Gap(hazard)), hazard, 1e-4*hazard)
			}
		}
	}
}

func checkSane(t *testing.T, p *model.Prediction) {
	t.Helper()
	if w := p.Wait; !(p.Intensity > 0 && p.Intensity <= math.MaxFloat64 && 0 <= w.P10 && w.P10 <= w.P50 && w.P50 <= w.P90) ||
		!(p.Next[0].P > 0 && p.Next[0].P <= 1 && p.Within[0].P >= 0 && p.Within[0].P <= p.Within[2].P) {
		t.Fatalf("prediction %+v", p)
	}
}

func TestPredictingAllocatesNothing(t *testing.T) {
	job := sim.Job(sim.Shop(), sim.Options{Users: 30, Events: 30})
	oracle := model.NewOracle(fit(t, job, lowrank.Options{Rank: 2}), job.Upper.Types, model.DefaultQuery())
	if count := testing.AllocsPerRun(10, func() { oracle.Predict(&job.Upper.Samples[20].History, 1) }); count > 0 {
		t.Errorf("%v allocations", count)
	}
}

func TestFitRefuses(t *testing.T) {
	job := sim.Job(sim.Shop(), sim.Options{Users: 30, Events: 30})
	if _, err := lowrank.Fit(t.Context(), sim.Job(sim.Shop(), sim.Options{Users: 5, Events: 5}), lowrank.Options{}); !errors.Is(err, model.ErrTooLittleData) {
		t.Errorf("thin data: %v", err)
	}
	if _, err := lowrank.Fit(t.Context(), job, lowrank.Options{Adjacency: []lowrank.Link{{"x", "view"}}}); err == nil || !strings.Contains(err.Error(), "no edge") {
		t.Errorf("an adjacency of other types: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	job.Progress = func(float64) { cancel() }
	if _, err := lowrank.Fit(ctx, job, lowrank.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func fixture(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The fixture has P = (1/4, 1/2, 1/4), α = 2, β = (1, 1/2), s = (1/4, 1/8), δ = 1, and lets only a excite b.
func TestStoredModelOpens(t *testing.T) {
	m, err := lowrank.Decode(fixture(t))
	if err != nil {
		t.Fatal(err)
	}
	f := m.NewPredictor(event.NewTypes("a", "b")).Forecast(&event.History{Entries: []event.Entry{{Type: 0}}})
	near(t, "λ_a", f.Intensity(0, 1), 0.25*(1+0.5/math.E)+(0.25+0.125)/math.E, 1e-7)
	near(t, "λ_b", f.Intensity(1, 1), 0.5*(1+0.5/math.E+2*0.25/math.E), 1e-7)
	if !bytes.Equal(encode(t, m), bytes.TrimSpace(fixture(t))) {
		t.Errorf("it is written back as %s", encode(t, m))
	}
}

func TestDecodeRefusesWhatDoesNotFit(t *testing.T) {
	for from, to := range map[string]string{
		`"rank":1`: `"rank":2`, `"decays":1`: `"decays":0`, `"slowest":1`: `"slowest":0`, `"scale"`: `"absent"`,
		`[[1],`: `[[3],`, `null,null]`: `null]`, `"alpha":"AAAAQA=="`: `"alpha":"AAAAwA=="`, `"beta":"AACAP`: `"beta":"AAAAA`,
	} {
		if _, err := lowrank.Decode(bytes.Replace(fixture(t), []byte(from), []byte(to), 1)); err == nil {
			t.Errorf("%s in place of %s was accepted", to, from)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(fixture(f))
	f.Add(bytes.Replace(fixture(f), []byte("adjacency"), []byte("absent"), 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := lowrank.Decode(data)
		if err != nil {
			return
		}
		h := &event.History{Entries: []event.Entry{{Type: 0}, {Time: 1e9, Type: 1}}}
		checkSane(t, model.NewOracle(m, event.NewTypes("a", "b"), model.DefaultQuery()).Predict(h, 1))
		m.Graph().Causes(0)
		m.Embeddings()
	})
}
