package query_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/model"
)

func TestCurvesGiveTheIntensityAtEveryMoment(t *testing.T) {
	viewer, rng := query.Viewer{Query: model.DefaultQuery()}, rand.New(rand.NewPCG(1, 1))
	probes, wrong := 0, 0
	for _, s := range subjects(t, 20, true) {
		shown := viewer.Show(s, true)
		c := shown.Curves
		if now := slices.Index(c.Offsets, 0); !slices.IsSorted(c.Offsets) || now < 0 || float64(c.Total[now]) != shown.Prediction.Intensity {
			t.Fatalf("the curves of %s miss the moment asked about", s.ID)
		}
		for range 40 {
			offset, then := c.Offsets[0]*rng.Float64(), *s
			then.At += event.Time(offset * 1e9)
			then.History.Entries = slices.DeleteFunc(slices.Clone(s.History.Entries), func(e event.Entry) bool { return e.Time > then.At })
			next := viewer.Show(&then, false).Prediction.Next
			i, _ := slices.BinarySearch(c.Offsets, offset)
			along := (offset - c.Offsets[i-1]) / (c.Offsets[i] - c.Offsets[i-1])
			for _, curve := range c.Types {
				want := next[slices.IndexFunc(next, func(c model.Candidate) bool { return c.Type == curve.Type })].Intensity
				drawn := (1-along)*float64(curve.Intensities[i-1]) + along*float64(curve.Intensities[i])
				if probes++; math.Abs(drawn/want-1) > 0.02 {
					wrong++
					if step := c.Offsets[i] - c.Offsets[i-1]; step > -c.Offsets[0]/1000 {
						t.Errorf("%s at %v: drawn %v, want %v, between points %v s apart", curve.Type, offset, drawn, want, step)
					}
				}
			}
		}
	}
	// A jump of the intensity is drawn as a slope narrower than a pixel.
	if t.Logf("%d of %d are over 2%% off", wrong, probes); wrong > probes/50 {
		t.Error("too many points are off")
	}
}

func TestShownSumsUpDroppedEventsToo(t *testing.T) {
	s := &query.Subject{ID: "ann", Types: event.NewTypes("view", "buy"), Undated: true, At: 9e9}
	for i, attributes := range []event.Attributes{
		{event.NewCategory("plan", "free"), event.NewNumber("age", 41)}, {event.NewAmount("paid", 0.1)}, {event.NewCategory("plan", "gold")}, {event.NewAmount("paid", 0.2)}, nil,
	} {
		s.History.Insert(event.Entry{Time: event.Time(i+1) * 1e9, Type: event.Type(i % 2), Attributes: &attributes}, event.Limits{Events: 2})
	}
	shown := (&query.Viewer{Query: model.DefaultQuery()}).Show(s, false)
	written, err := json.Marshal(shown)
	var text strings.Builder
	if err != nil || shown.WriteText(&text) != nil {
		t.Fatal(err)
	}
	const want = `"events":[{"type":"buy","time":4,"age":5,"attributes":{"paid":0.2}},{"type":"view","time":5,"age":4}],` +
		`"life":{"first":1,"amount":0.3,"types":[{"type":"view","count":3,"last":5,"amount":0},{"type":"buy","count":2,"last":4,"amount":0.3}],` +
		`"attributes":[{"name":"age","value":41,"at":1},{"name":"plan","value":"gold","at":3}]}`
	if !strings.Contains(string(written), want) {
		t.Errorf("got %s\nwant %s", written, want)
	}
	for _, row := range []string{"buy 4 5s paid=0.2", "buy 2 4 0.30", "plan gold 3"} {
		if !strings.Contains(strings.Join(strings.Fields(text.String()), " "), row) {
			t.Errorf("%q is not in\n%s", row, &text)
		}
	}
}
