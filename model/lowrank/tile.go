package lowrank

import (
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/parallel"
	"github.com/nextwhen/nextwhen/internal/model/timescale"
)

// tile is a run of marks, laid out for vector loops. The run is cut into blocks
// as long as the window, so a history is the start of its own block and the end of the
// one before. Running sums within a block give both, with no subtraction to lose
// precision in, and all blocks take each step together.
//
// Position j of block b is in slot j·blocks + b. Block 0 only supplies a past, and has no outcomes.
type tile struct {
	blocks int
	// ages holds, in lifetimes of the slowest decay, each of the spans below for every slot.
	ages []float32
	// causes and effects hold the rows of each mark and of its outcome, with a weight of 0 if there is none.
	causes, effects []kernel.Term
	// weights holds the weight of each outcome, and repeats its repeatTerms unless the model is pure.
	weights, repeats []float32
	// firsts lists the slots of users' first events.
	firsts []int32
}

// The spans of time that a slot needs.
const (
	sinceLast    = iota // from the mark before
	untilEnd            // to the last mark of the block
	untilOutcome        // to the outcome
	sinceEarlier        // from the last mark of the block before, to the outcome
	spansPerSlot
)

const (
	// tileSlots is about the size of a tile, whose sums should stay in a core's cache.
	tileSlots = 1280
	// never is the age that parts two chains.
	never = 1e3
)

// layTiles lays out each shard for the vector loops, which then do all the tape's sums. They
// cannot follow an adjacency. The chains must be in their final order.
func (t *tape) layTiles(workers int) {
	if t.allowed != nil {
		return
	}
	shards := t.shards()
	t.tiles = make([][]tile, len(shards))
	parallel.For(workers, len(shards), func(_, i int) { t.tiles[i] = t.tilesOf(shards[i]) })
	if !newtonAffordable(t, newWeights(t.shape, 1)) {
		t.repeats = nil // nothing else reads them now
	}
}

// placed is a mark in a run of chains.
type placed struct {
	mark
	chain int32
	first bool
}

func (t *tape) tilesOf(chains []chain) []tile {
	length := t.window
	for _, c := range chains {
		length += len(c.marks)
	}
	run := make([]placed, t.window, length) // the past of the first block is empty
	for i, c := range chains {
		for at, m := range c.marks {
			run = append(run, placed{mark: m, chain: int32(i + 1), first: at == 0 && c.fromStart})
		}
	}
	blocks := (length - 1) / t.window
	tiles := make([]tile, 1+(blocks-1)/max(8, tileSlots/t.window))
	for i := range tiles {
		from, until := i*blocks/len(tiles), (i+1)*blocks/len(tiles)+1
		tiles[i] = t.newTile(run[from*t.window:min(length, until*t.window)], until-from)
	}
	return tiles
}

func (t *tape) newTile(run []placed, blocks int) tile {
	slots := blocks * t.window
	l := tile{
		blocks: blocks, ages: kernel.Fill(make([]float32, spansPerSlot*slots), never),
		causes: make([]kernel.Term, slots), effects: make([]kernel.Term, slots), weights: make([]float32, slots),
	}
	if !t.pure {
		l.repeats = make([]float32, slots*2*t.Decays+kernel.Lanes) // loads of whole vectors run past the last
	}
	var room [2 * timescale.MaxDecays]float64
	for b := range blocks {
		block := run[b*t.window : min(len(run), (b+1)*t.window)]
		for j := range block {
			m, slot := &block[j], j*blocks+b
			measure := func(span int, from, to *placed, more float64) {
				if from.chain == to.chain {
					l.ages[span*slots+slot] = float32(min(never, t.Slowest*(to.at-from.at+more)))
				}
			}
			measure(sinceLast, &block[max(0, j-1)], m, 0)
			measure(untilEnd, m, &block[len(block)-1], 0)
			if m.chain > 0 {
				l.causes[slot] = kernel.Whole(m.row)
			}
			if m.first {
				l.firsts = append(l.firsts, int32(slot))
			}
			if b > 0 && m.outcome >= 0 {
				o := &t.outcomes[m.outcome]
				l.effects[slot], l.weights[slot] = kernel.Whole(o.row), o.weight
				measure(untilOutcome, m, m, o.gap)
				measure(sinceEarlier, &run[b*t.window-1], m, o.gap)
				if !t.pure {
					round(l.repeats[slot*2*t.Decays:], t.repeatTerms(&room, &m.mark), 1)
				}
			}
		}
	}
	return l
}
