package output_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/model"
)

func sampleOutput() output.Record {
	return output.Record{
		ID: []byte("events/3/1042"), Event: event.Event{User: "u17", Type: "add_to_cart", Time: 1798884900e9}, Model: 12, History: 14,
		Prediction: &model.Prediction{
			Intensity: 0.021, Next: []model.Candidate{{Type: "checkout", P: 0.61, Intensity: 0.014}, {Type: "view", P: 1.0 / 3, Intensity: 6e-9}},
			Wait: model.Wait{P10: 4, P50: 1234567.4, P90: math.Inf(1)}, Within: []model.Chance{{Seconds: 300, P: 0.71}},
		},
	}
}

func TestOutputHasThePublishedForm(t *testing.T) {
	const want = `{"id":"events/3/1042","user":"u17","type":"add_to_cart","time":"2027-01-02T10:15:00Z","model":12,"history":14,"intensity":0.021,` +
		`"next":[{"type":"checkout","p":0.61,"intensity":0.014},{"type":"view","p":0.333333,"intensity":6e-09}],` +
		`"wait":{"p10":4,"p50":1234567,"p90":null},"within":[{"seconds":300,"p":0.71}]}`
	record, line := sampleOutput(), []byte(nil)
	if line = record.AppendJSON(line); string(line) != want {
		t.Errorf("got  %s\nwant %s", line, want)
	}
	if allocations := testing.AllocsPerRun(10, func() { line = record.AppendJSON(line[:0]) }); allocations > 0 {
		t.Errorf("it allocates %v times", allocations)
	}
}

func TestAnyNameStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		record := sampleOutput()
		record.Event.User, record.Event.Type = rapid.String().Draw(t, "user"), rapid.String().Draw(t, "type")
		var got struct{ User, Type string }
		if err := json.Unmarshal(record.AppendJSON(nil), &got); err != nil || got.User != record.Event.User || got.Type != record.Event.Type {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestNumbersKeepSixDigits(t *testing.T) {
	check := func(x float64) {
		text := output.AppendNumber(nil, x)
		got, err := strconv.ParseFloat(string(text), 64)
		if err != nil || !json.Valid(text) || math.Abs(got-x) > 5.01e-6*math.Abs(x) {
			t.Errorf("%v was written as %s", x, text)
		}
	}
	for exponent := -40; exponent < 40; exponent++ {
		for _, x := range []float64{1, 0.9999994, 0.9999996, 1.0000004, 1.5, 7.654321, -2.5} {
			check(x * math.Pow10(exponent))
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		x := math.Pow(10, 27*random.Float64()-22)
		if got, want := output.AppendNumber(nil, x), strconv.FormatFloat(x, 'g', 6, 64); string(got) != want {
			t.Fatalf("%v was written as %s, want %s", x, got, want)
		}
	}
}

func BenchmarkOutput(b *testing.B) {
	record, line := sampleOutput(), []byte(nil)
	for b.Loop() {
		line = record.AppendJSON(line[:0])
	}
}
