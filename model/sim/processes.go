package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// PaperDuration is the length at which a sequence of Paper has about 132 events.
const PaperDuration = 154 * time.Second

// Paper returns the two-type process of Zhang, Lipani and Yilmaz, "Learning
// Neural Point Processes with Latent Graphs" (WWW 2021).
func Paper() *Hawkes {
	const reach = 1000 // far past a sequence's length, yet it keeps long ones linear in cost
	p := NewHawkes([]string{"a", "b"}, []float64{0.1, 0.2})
	p.Connect(Edge{Cause: "a", Effect: "a"}, Kernel{
		Value: func(age float64) float64 { return 0.2 * math.Pow(0.5+age, -1.3) }, Reach: reach,
	})
	p.Connect(Edge{Cause: "b", Effect: "a"}, Exponential(0.03, 1/0.3))
	p.Connect(Edge{Cause: "a", Effect: "b"}, Kernel{
		Value: func(age float64) float64 { return 0.05*math.Exp(-0.2*age) + 0.16*math.Exp(-0.8*age) }, Reach: 14 / 0.2,
	})
	p.Connect(Edge{Cause: "b", Effect: "b"}, Kernel{
		Value: func(age float64) float64 { return max(0, math.Sin(age)/8) },
		Bound: func(float64) float64 { return 1.0 / 8 }, Reach: 4,
	})
	return p
}

// Independent returns equally likely types that ignore each other, at a total rate of 1 a second.
func Independent(types int) *Hawkes {
	return NewHawkes(numbered(types), slices.Repeat([]float64{1 / float64(types)}, types))
}

// Planted returns a process on a random graph with no self-edges. Each type acts
// on two or three others, and about one edge in five inhibits. A user has an
// event every few seconds, whatever the number of types. Different seeds give
// different graphs on the same types.
func Planted(types int, seed uint64) *Hawkes {
	const (
		totalBase  = 0.1
		offspring  = 0.24 // of an exciting edge: three of them keep the process stable
		inhibiting = 0.2
	)
	rng, names, base := newRand(seed, math.MaxUint64), numbered(types), make([]float64, types)
	for i := range base {
		base[i] = totalBase * (0.5 + rng.Float64()) / float64(types)
	}
	p := NewHawkes(names, base)
	for cause := range types {
		var effects []int
		for degree := min(2+rng.IntN(2), types/2); len(effects) < degree; {
			if effect := rng.IntN(types); effect != cause && !slices.Contains(effects, effect) {
				effects = append(effects, effect)
			}
		}
		for _, effect := range effects {
			edge := Edge{Cause: names[cause], Effect: names[effect], Inhibits: rng.Float64() < inhibiting}
			if seconds := 2 + 4*rng.Float64(); edge.Inhibits {
				p.Connect(edge, Exponential(2.5, 2*seconds))
			} else {
				p.Connect(edge, Exponential(offspring/seconds, seconds))
			}
		}
	}
	return p
}

// numbered returns names that sort as their numbers do.
func numbered(count int) []string {
	names, digits := make([]string, count), len(strconv.Itoa(count-1))
	for i := range names {
		names[i] = fmt.Sprintf("t%0*d", digits, i)
	}
	return names
}

// step is an exciting edge of the shop: a cause brings offspring effects, after seconds, on average.
type step struct {
	cause, effect      string
	offspring, seconds float64
}

// Shop returns a small shop, where a user has an event about every four seconds.
func Shop() *Hawkes {
	return shop(step{"checkout", "support", 0.6, 2}, step{"view", "wishlist", 0.3, 2})
}

// ChangedShop returns Shop after a campaign. Checkouts no longer lead to support,
// nor views to the wish list; coupons now lead to the cart, and payments to support.
func ChangedShop() *Hawkes {
	return shop(step{"coupon", "add_to_cart", 0.9, 1.5}, step{"payment", "support", 0.8, 2})
}

// Stocked gives the events of a shop attributes, and returns it. A payment has an amount. A view has a stock,
// which is "in" three times in five, and only then leads to the cart: as often as ever, over all views.
func Stocked(shop *Hawkes) *Hawkes {
	const inStock = 0.6
	in, out := event.Attributes{event.NewCategory("stock", "in")}, event.Attributes{event.NewCategory("stock", "out")}
	shop.fields = []string{"amount", "stock"}
	shop.mark = func(rng *rand.Rand, typeName string) *event.Attributes {
		switch {
		case typeName == "payment":
			return &event.Attributes{event.NewAmount("amount", math.Ceil(4000*math.Exp(0.6*rng.NormFloat64()))/100)}
		case typeName != "view":
			return nil
		case rng.Float64() < inStock:
			return &in
		}
		return &out
	}
	view, _ := shop.types.Lookup("view")
	for i, l := range shop.links[view] {
		if shop.types.Name(l.effect) == "add_to_cart" {
			value := func(age float64) float64 { return l.Value(age) / inStock }
			shop.links[view][i] = link{Kernel: Kernel{Value: value, Bound: value, Reach: l.Reach}, effect: l.effect, needs: in[0]}
		}
	}
	return shop
}

func shop(own ...step) *Hawkes {
	p := NewHawkes(
		[]string{"add_to_cart", "checkout", "coupon", "payment", "search", "support", "view", "wishlist"},
		[]float64{0.004, 0.002, 0.015, 0.001, 0.035, 0.003, 0.025, 0.004},
	)
	funnel := []step{
		{"search", "view", 0.9, 1.5}, {"view", "add_to_cart", 0.45, 2},
		{"add_to_cart", "checkout", 0.7, 2}, {"checkout", "payment", 0.85, 1.5},
	}
	for _, s := range append(funnel, own...) {
		p.Connect(Edge{Cause: s.cause, Effect: s.effect}, Exponential(s.offspring/s.seconds, s.seconds))
	}
	return p
}
