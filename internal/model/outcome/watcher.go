package outcome

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/boost"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
)

// watcher runs a head on one history at a time.
type watcher struct {
	reader *reader
	pass   *pass
	row    []uint8
	// asked holds the outlook of each pattern so far, or nil if the head has none. Few are ever asked for.
	asked []askedPattern
	// outlooks has one for each target that is asked for.
	outlooks map[int]*outlook
	// moment counts the calls to Condition.
	moment uint64
	leads  bool
	// silence is that of the moment, and learned the longest that the head was trained on.
	silence, learned float64

	outputs, trees, scratch []float32
	leaves                  []kernel.Term
}

type askedPattern struct {
	pattern string
	*outlook
}

type outlook struct {
	model.Outlook
	target int
	// moment is the one that it was last computed for.
	moment uint64
}

// NewWatcher returns a watcher for histories whose types are positions in the given table.
func (h *Head) NewWatcher(types *event.Types) model.Watcher {
	return &watcher{
		reader: h.newReader(types), pass: h.newPass(h.Weights, 1), row: make([]uint8, len(h.features)), outlooks: map[int]*outlook{}, leads: h.Leads(),
		learned: greatestOf(h.Cuts[silenceFeature]),
		outputs: kernel.Alloc(outputs), trees: kernel.Alloc(boost.Width), scratch: kernel.Alloc(boost.Width), leaves: make([]kernel.Term, boost.MaxTrees),
	}
}

// Leads reports whether the head was trained to watch every type at once.
func (h *Head) Leads() bool { return h.Watches(model.AnyType) }

func (w *watcher) Leads() bool { return w.leads }

func (w *watcher) Condition(h *event.History, silence float64) {
	w.reader.read(h, silence)
	w.reader.quantise(w.row)
	w.pass.reset()
	w.pass.add(w.row, min(silence, w.learned))
	w.pass.forward()
	w.moment, w.silence = w.moment+1, silence
}

func (w *watcher) Outlook(pattern string) *model.Outlook {
	o := w.lookUp(pattern)
	if o == nil {
		return nil
	}
	if o.moment != w.moment {
		o.moment = w.moment
		w.compute(o)
	}
	return &o.Outlook
}

func (w *watcher) lookUp(pattern string) *outlook {
	for _, a := range w.asked {
		if a.pattern == pattern {
			return a.outlook
		}
	}
	at := w.pass.find(pattern)
	if at >= 0 && w.outlooks[at] == nil {
		w.outlooks[at] = &outlook{target: at, Outlook: w.pass.Targets[at].newOutlook()}
	}
	w.asked = append(w.asked, askedPattern{pattern, w.outlooks[at]})
	return w.outlooks[at]
}

func (w *watcher) compute(o *outlook) {
	t, own := &w.pass.Targets[o.target], w.reader.own(w.reader.sets[o.target].Marked())
	w.pass.outputsOf(w.outputs, o.target)
	if t.Forest != nil {
		t.Forest.Predict(w.trees, w.row, w.leaves)
		kernel.AddScaled(w.trees, t.NetworkShare, w.outputs[:boost.Width])
		copy(w.outputs, w.trees)
	}
	if a := t.Amounts; a != nil {
		mean, unit := a.worth(own)
		if o.Worth = mean + unit*float64(w.outputs[worthAt]); !a.Signed && o.Worth*a.Mean < 0 {
			o.Worth = 0
		}
	}
	t.accumulate(&o.Outlook, w.outputs, w.reader.rate(own), w.scratch)
	if w.silence > w.learned {
		fade(&o.Outlook, w.learned, w.silence)
	}
	if t.Repeaters != nil {
		t.blend(&o.Outlook, w.reader.habits[o.target], w.scratch)
	}
}

// fade carries an outlook from the longest silence that was learned to a longer one.
// Each bin's rate falls as 1/t since the last event, as in Outlook.Hazard.
func fade(o *model.Outlook, learned, silence float64) {
	var before, faded struct{ hazard, repeats float64 }
	for bin, end := range o.Edges {
		share := (learned + end) / (silence + end)
		faded.hazard += share * (o.Hazards[bin] - before.hazard)
		faded.repeats += share * (o.Repeats[bin] - before.repeats)
		before.hazard, before.repeats = o.Hazards[bin], o.Repeats[bin]
		o.Hazards[bin], o.Repeats[bin] = faded.hazard, faded.repeats
	}
}

func (t *target) newOutlook() model.Outlook {
	return model.Outlook{Edges: t.Edges, Hazards: make([]float64, len(t.Edges)), Repeats: make([]float64, len(t.Edges)), Worth: math.NaN(), Covers: t.Pattern == model.AnyType}
}

// accumulate turns a target's outputs, which it uses up, into an outlook's hazards and repeats.
func (t *target) accumulate(o *model.Outlook, outputs []float32, rate float32, hazards []float32) {
	kernel.Exp(outputs, outputs, boost.MaxLogOdds)
	for bin := range hazards {
		hazards[bin] = 1 + outputs[bin]
	}
	kernel.Log(hazards, hazards)
	hazard, repeats := 0.0, 0.0
	for bin := range t.Edges {
		if odds := outputs[bin]; odds < 0.01 { // 1 + odds has lost its digits
			hazards[bin] = odds * (1 - odds/2)
		}
		hazard, repeats = hazard+float64(hazards[bin]), repeats+float64(rate*outputs[firstRepeats+bin])
		o.Hazards[bin], o.Repeats[bin] = hazard, repeats
	}
}

// blend gives a named target's BG/NBD its share, for a user who has had it.
func (t *target) blend(o *model.Outlook, own habit, scratch []float32) {
	if t.Repeaters.Share > 0 && own.count > 0 {
		t.Repeaters.blend(o, own, t.Horizons[0]/16, scratch)
	}
}
