package sim

import (
	"math"
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/event"
)

const day = 86400.0

// Life is a process over days and months, whose events have attributes. A user's first event comes as they arrive.
type Life struct {
	fields []string
	types  *event.Types
	edges  []Edge
	// draw returns the next event's type, the seconds until it and its attributes. The type is empty if none comes.
	draw func(rng *rand.Rand, entries []event.Entry) (string, float64, event.Attributes)
}

// Types implements Process.
func (l *Life) Types() *event.Types { return l.types }

// Fields names the attributes of its events.
func (l *Life) Fields() []string { return l.fields }

// Graph implements Process.
func (l *Life) Graph() []Edge { return l.edges }

// Intensities implements Process. A life is told by its waits, so it gives none.
func (l *Life) Intensities(dst []float64, _ *event.History, _ event.Time) []float64 { return dst[:0] }

func (l *Life) next(rng *rand.Rand, h *event.History, from event.Time) (event.Entry, bool) {
	name, seconds, attributes := l.draw(rng, h.Entries)
	t, comes := l.types.Lookup(name)
	at, inTime := after(from, seconds)
	return event.Entry{Time: at, Type: t, Attributes: &attributes}, comes && inTime
}

func (l *Life) remember(h *event.History, e event.Entry) { h.Entries = append(h.Entries, e) }

// Customers returns a log of purchases, each with an amount and the channel that brought the customer. Customers buy
// at rates of their own and leave without a word, as in the BG/NBD model. Referred ones stay longest and spend most.
func Customers() *Life {
	channels := []string{"advert", "search", "referral"}
	p := &Life{fields: []string{"amount", "channel"}, types: event.NewTypes("purchase"), edges: []Edge{{Cause: "purchase", Effect: "purchase"}}}
	p.draw = func(rng *rand.Rand, entries []event.Entry) (string, float64, event.Attributes) {
		rank, wait, logAmounts, bought := rng.IntN(len(channels)), 0.0, 0.0, float64(len(entries))
		for _, e := range entries {
			amount, _ := e.Attributes.Amount()
			logAmounts += math.Log(amount)
		}
		if bought > 0 {
			for rank = 0; channels[rank] != entries[0].Attributes.All()[1].Category(); {
				rank++
			}
			// Drawing from what a customer's past says of their habits is the same as drawing the habits first.
			if leaves := 0.8 / (1 + 2.5*float64(rank) + bought); rng.Float64() < leaves {
				return "", 0, nil
			}
			wait = (50*day + entries[len(entries)-1].Time.Since(entries[0].Time)) * (math.Pow(1-rng.Float64(), -1/(0.2+bought)) - 1)
		}
		usual := (logAmounts + math.Log(30+10*float64(rank))) / (bought + 1)
		amount := math.Exp(usual + 0.5*math.Sqrt(1+1/(bought+1))*rng.NormFloat64())
		return "purchase", wait, event.Attributes{event.NewAmount("amount", math.Ceil(100*amount)/100), event.NewCategory("channel", channels[rank])}
	}
	return p
}

// Tickets returns a help desk. A ticket's priority sets how fast it moves, and its team how often it has to wait for
// the customer. A resolved ticket is closed three days later, unless it is reopened.
func Tickets() *Life {
	p := &Life{fields: []string{"priority", "team"}, types: event.NewTypes("assigned", "closed", "opened", "reopened", "replied", "resolved", "waiting")}
	for _, step := range [][2]string{
		{"opened", "assigned"}, {"assigned", "waiting"}, {"assigned", "resolved"}, {"waiting", "replied"}, {"replied", "waiting"},
		{"replied", "resolved"}, {"resolved", "closed"}, {"resolved", "reopened"}, {"reopened", "assigned"},
	} {
		p.edges = append(p.edges, Edge{Cause: step[0], Effect: step[1]})
	}
	p.draw = func(rng *rand.Rand, entries []event.Entry) (string, float64, event.Attributes) {
		if len(entries) == 0 {
			return "opened", 0, event.Attributes{
				event.NewCategory("priority", []string{"high", "normal", "normal", "low"}[rng.IntN(4)]),
				event.NewCategory("team", []string{"billing", "accounts", "technical"}[rng.IntN(3)]),
			}
		}
		first := entries[0].Attributes.All()
		pace := map[string]float64{"high": 0.3, "normal": 1, "low": 2.5}[first[0].Category()]
		asks := map[string]float64{"billing": 0.15, "accounts": 0.3, "technical": 0.55}[first[1].Category()]
		about := func(days float64) float64 { return days * day * math.Exp(0.6*rng.NormFloat64()) }
		switch last := p.types.Name(entries[len(entries)-1].Type); {
		case last == "closed":
			return "", 0, nil
		case last == "opened" || last == "reopened":
			return "assigned", about(0.5 * pace), nil
		case last == "waiting":
			return "replied", about(2), nil
		case last == "resolved" && rng.Float64() < 0.12:
			return "reopened", 3 * day * rng.Float64(), nil
		case last == "resolved":
			return "closed", 3 * day, nil
		case rng.Float64() < asks:
			return "waiting", about(pace), nil
		}
		return "resolved", about(2 * pace), nil
	}
	return p
}
