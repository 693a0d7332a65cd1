package model

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
)

// Outcomes is Predict for a caller that needs only Watched, Deadlines and Ended. It spares the next event's model.
func (o *Oracle) Outcomes(h *event.History, silence float64) *Prediction {
	if o.Watcher == nil {
		return o.Predict(h, silence)
	}
	o.show(h)
	o.watch(h, silence)
	o.prediction.Ended = o.life.Had(h, o.ends)
	return &o.prediction
}

// watch answers the watches and deadlines from the Watcher.
func (o *Oracle) watch(h *event.History, silence float64) {
	p := &o.prediction
	o.Watcher.Condition(&o.shown, silence)
	for i := range p.Watched {
		w := &p.Watched[i]
		if outlook := o.Watcher.Outlook(w.Type); outlook != nil {
			w.P, w.Count = outlook.Expect(w.Seconds)
			w.Amount, w.Until = w.Count*outlook.Worth, o.waitOf(outlook)
		}
	}
	for i := range p.Watched {
		if w := &p.Watched[i]; len(p.Watched) > 1 && !math.IsNaN(w.P) && o.Watcher.Outlook(w.Type).Covers {
			o.cover(w)
		}
	}
	for i := range p.Deadlines {
		d := &p.Deadlines[i]
		*d = o.life.Standing(h, silence, d.Deadline, o.deadlines[i])
		if outlook := o.Watcher.Outlook(d.Type); d.Open && outlook != nil {
			left := outlook.Hazard(d.Left)
			if d.Miss = math.Exp(-left); d.Threshold > 0 && d.Miss < d.Threshold {
				// If the type has not come after t, the chance of a miss is exp(Hazard(t) − Hazard(Left)).
				d.AtRisk = silence + min(d.Left, outlook.Wait(left+math.Log(d.Threshold), d.Left))
			}
		}
	}
}

func (o *Oracle) waitOf(outlook *Outlook) Wait {
	return Wait{P10: outlook.Wait(hazardP10, o.furthest), P50: outlook.Wait(hazardP50, o.furthest), P90: outlook.Wait(hazardP90, o.furthest)}
}

// cover raises a watch of every type to the others, which are parts of it.
func (o *Oracle) cover(all *Watched) {
	p := o.atLeastWatched(all.P, all.Seconds)
	count := all.Count + p - all.P
	all.P, all.Count, all.Amount, all.Until = p, count, count*o.Watcher.Outlook(all.Type).Worth, o.atMostWatched(all.Until)
}

// reconcile gives a record one answer for the next event of any type. That is the head's if it is
// asked, or was trained, to watch every type. And it is never less likely than a watched type.
func (o *Oracle) reconcile() {
	p, leads := &o.prediction, o.Watcher.Leads()
	for i := range p.Watched {
		outlook := o.Watcher.Outlook(p.Watched[i].Type)
		leads = leads || outlook != nil && outlook.Covers
	}
	if leads {
		all := o.Watcher.Outlook(AnyType)
		p.Wait = o.waitOf(all)
		for i := range p.Within {
			p.Within[i].P = chanceOf(all.Hazard(p.Within[i].Seconds))
		}
	}
	p.Wait = o.atMostWatched(p.Wait)
	for i := range p.Within {
		p.Within[i].P = o.atLeastWatched(p.Within[i].P, p.Within[i].Seconds)
	}
}

// atLeastWatched raises a chance to that of each watched type within some seconds.
func (o *Oracle) atLeastWatched(chance, seconds float64) float64 {
	for i := range o.query.Watch {
		if outlook := o.Watcher.Outlook(o.query.Watch[i].Type); outlook != nil {
			chance = max(chance, chanceOf(outlook.Hazard(seconds)))
		}
	}
	return chance
}

// atMostWatched lowers a wait to that for each watched type.
func (o *Oracle) atMostWatched(wait Wait) Wait {
	for i := range o.prediction.Watched {
		until := &o.prediction.Watched[i].Until
		wait = Wait{P10: min(wait.P10, until.P10), P50: min(wait.P50, until.P50), P90: min(wait.P90, until.P90)}
	}
	return wait
}

// watchChances answers for a model with no Watcher: from its ChanceWatcher, if it has one, and from the chance of any event.
func (o *Oracle) watchChances(h *event.History, silence float64, anyWithin func(seconds float64) float64) {
	if o.ChanceWatcher != nil {
		o.ChanceWatcher.Condition(&o.shown, silence)
	}
	chance := func(name string, seconds float64) float64 {
		switch {
		case name == AnyType:
			return anyWithin(seconds)
		case o.ChanceWatcher == nil:
			return math.NaN()
		}
		return min(o.ChanceWatcher.Chance(name, o.domain.Until(silence, seconds)), anyWithin(seconds))
	}
	p := &o.prediction
	for i := range p.Watched {
		p.Watched[i].P = chance(p.Watched[i].Type, p.Watched[i].Seconds)
	}
	for i := range p.Deadlines {
		d := &p.Deadlines[i]
		if *d = o.life.Standing(h, silence, d.Deadline, o.deadlines[i]); d.Open {
			d.Miss = 1 - chance(d.Type, d.Left)
		}
	}
}
