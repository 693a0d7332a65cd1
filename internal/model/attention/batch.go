package attention

import (
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/neural"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
)

// attributeDropout is the share of histories in training that lack each attribute.
const attributeDropout = 0.25

// site is one history's place in a batch: its first token and renewal, and how many it has.
// newest counts its events whose types reach the head directly.
type site struct{ first, tokens, firstRenewal, renewals, newest int }

// token is what attention needs of one, besides its vector: its row, and the knot of its lag.
type token struct{ cause, lag int32 }

// renewal is a cause's row, with the age of its newest event.
type renewal struct {
	row int32
	age kernel.Term
}

// batch holds histories as weighted rows of the network's tables. It implements neural.Batch.
type batch struct {
	*network
	// maxTokens is that of the whole batch.
	capacity, maxTokens int
	learning            bool
	// noise names the pattern of attributes that go missing; 0 is none.
	noise   uint64
	leftOut bilevel.Hidden

	sites    []site
	tokens   []token
	renewals []renewal
	// terms has perToken for each token, and context perContext for each history.
	terms, context       []kernel.Term
	perToken, perContext int
	// For each older event, owners holds the token that its two olderTerms are added to.
	owners     []kernel.Term
	olderTerms []kernel.Term

	// causes are the rows of the history being read. Each has a tally, and may have a token for its older events.
	causes  rowSet
	tallies []tally
	tokenOf []int32
	life    model.Life
	// read lists the attributes that are read in force, with their names and room for their values.
	read   []int
	names  []string
	values []event.Attribute
}

func (n *network) NewBatch(capacity int, learning bool) neural.Batch {
	tokens, events := kernel.Pad(capacity*(n.recent+min(n.rows, n.frame.History+event.MaxSummaryTypes))), capacity*n.frame.History
	b := &batch{
		network: n, capacity: capacity, maxTokens: tokens, learning: learning, perToken: plainTerms,
		sites: make([]site, 0, capacity), tokens: make([]token, 0, tokens), renewals: make([]renewal, 0, tokens),
		olderTerms: make([]kernel.Term, 2*events), owners: make([]kernel.Term, 0, events),
		causes: make(rowSet, n.rows/64+1), tallies: make([]tally, n.rows), tokenOf: make([]int32, n.rows),
	}
	if n.amount >= 0 {
		b.perToken += amountTerms
	}
	attributes := len(n.shape.Attributes)
	b.terms, b.values, b.context = make([]kernel.Term, tokens*b.perToken), make([]event.Attribute, attributes), make([]kernel.Term, capacity*(contextTerms+2*attributes))
	b.hide(0)
	return b
}

func (b *batch) hide(hidden bilevel.Hidden) {
	b.leftOut, b.read, b.names = hidden, b.read[:0], b.names[:0]
	for i := range b.shape.Attributes {
		if i != b.amount && !hidden.Has(i) {
			b.read, b.names = append(b.read, i), append(b.names, b.shape.Attributes[i].Name)
		}
	}
	b.perContext = contextTerms + 2*len(b.read)
}

// shows reports whether the next history may be read with an attribute. In training some go missing, so that the network does not lean on any.
func (b *batch) shows(attribute int) bool {
	var r rand.PCG
	r.Seed(b.noise, uint64(len(b.sites)*event.MaxAttributes+attribute))
	return !b.leftOut.Has(attribute) && (b.noise == 0 || float64(uint32(r.Uint64())) >= attributeDropout*(1<<32))
}

// kept returns room for values that only a backward pass reads. Without one, they go where they are soon overwritten.
func (b *batch) kept(own, overwritten []float32) []float32 {
	if b.learning {
		return own
	}
	return overwritten
}

func (b *batch) Stages() []fused.Stage {
	return []fused.Stage{newEmbed(b), newAttend(b), newHead(b)}
}

func (b *batch) Reset(noise uint64, hidden bilevel.Hidden) {
	if hidden != b.leftOut {
		b.hide(hidden)
	}
	b.noise, b.sites, b.tokens, b.renewals = noise, b.sites[:0], b.tokens[:0], b.renewals[:0]
	b.owners = b.owners[:0]
}

func (b *batch) Add(h event.History, typeRows []int32) {
	s, start := site{first: len(b.tokens), firstRenewal: len(b.renewals)}, h.Entries[0].Time
	if h.Dropped > 0 && !b.shape.NoSummary {
		start = b.recallDropped(&h, typeRows)
	}
	b.addTokens(&h, typeRows, b.amount >= 0 && b.shows(b.amount))
	ages, now := b.frame.Ages, h.Last().Time
	for row := range b.causes.all {
		age := ages.Place(uint64(max(0, now-b.tallies[row].last))) * renewalSteps
		b.renewals, b.tallies[row] = append(b.renewals, renewal{row, age.Between(0)}), tally{}
	}
	clear(b.causes)
	context := b.context[len(b.sites)*b.perContext:][:b.perContext]
	describe(context, b.frame, &h, start)
	if len(b.read) > 0 {
		b.addAttributes(context[contextTerms:], &h)
	}
	s.tokens, s.renewals = len(b.tokens)-s.first, len(b.renewals)-s.firstRenewal
	s.newest = min(newestTypes, len(h.Entries))
	b.sites = append(b.sites, s)
}

// newestOf returns the row of a history's event at a lag under its site's newest.
func (b *batch) newestOf(s site, lag int) int { return int(b.tokens[s.first+s.tokens-1-lag].cause) }

// addAttributes writes the attributes in force.
func (b *batch) addAttributes(terms []kernel.Term, h *event.History) {
	h.InForce(b.values[:len(b.names)], b.names)
	for i, at := range b.read {
		if b.shows(at) {
			terms[2*i], terms[2*i+1] = b.shape.Attributes[at].terms(b.firstRows[at], b.values[i])
		}
	}
}
