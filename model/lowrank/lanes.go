package lowrank

import (
	"cmp"
	"math"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// lift is a typical intensity in the vector loops' unit of time. It is large, so that
// what has all but faded stays clear of the subnormal numbers, which are slow.
const lift = 1e18

// lanes sums over tiles, in float32. A vector holds every decay of as many groups as fit
// in it, so one vector of what remains under each decay serves all groups.
//
// All that a type brings to the sums is its row of table = P·spread, which holds
// its Q, then its P under each decay, and then its constant intensity. So spread holds
// α, ones, and the constant term of β.
type lanes struct {
	*tape
	rank int
	// width is the length of each of the two first parts of a row.
	width int
	// rate is the mean intensity, or more if the fastest decay would otherwise overflow.
	rate float64
	// cells lists the decays and groups that such a part holds, and decays is −δ/δ_0 by lane.
	cells  []cell
	decays []float32

	p, spread kernel.Matrix
	table     table
	// repeat holds the coefficients of repeats.
	repeat []float32
	passes []*tilePass
	// back is the derivative by table. The rest is scratch for pulling it back.
	back                    table
	unspread, byP, bySpread kernel.Matrix
}

// cell is the place of a decay and group, in a row of α and in a part of the table.
type cell struct{ at, column int }

// vectorsFor returns the number of vectors that hold some groups, under some decays.
func vectorsFor(rank, decays int) int { return 1 + (rank-1)/(kernel.Lanes/decays) }

// newLanes takes α and β to be 0 under all but the live decays.
func newLanes(t *tape, rank, workers int, live []int) *lanes {
	groups := kernel.Lanes / len(live)
	l := &lanes{
		tape: t, rank: rank, width: vectorsFor(rank, len(live)) * kernel.Lanes,
		rate:   max(t.events/cmp.Or(t.baseExposure[0], math.Inf(1)), 1e-6*t.Decay(t.Decays-1)),
		decays: kernel.Alloc(kernel.Lanes), repeat: kernel.Alloc(kernel.Pad(2 * t.Decays)),
	}
	for n, k := range live {
		for i := range rank {
			lane := i%groups*len(live) + n
			l.cells = append(l.cells, cell{at: k*rank + i, column: i/groups*kernel.Lanes + lane})
			l.decays[lane] = float32(-t.Decay(k) / t.Slowest)
		}
	}
	l.p, l.spread, l.table = kernel.NewMatrix(t.types(), rank), kernel.NewMatrix(rank, l.columns()), l.newTable()
	for _, c := range l.cells {
		l.spread.Row(c.at%rank, l.columns())[l.width+c.column] = 1
	}
	for range workers {
		l.passes = append(l.passes, &tilePass{lanes: l, byRepeat: kernel.Alloc(len(l.repeat))})
	}
	return l
}

func (l *lanes) columns() int { return 2*l.width + kernel.Lanes }

// table has a row for each type, and a last one for the fading terms of the baseline. Each
// vector of columns is stored whole, since the loops work through one at a time.
type table struct {
	data []float32
	rows int
}

func (l *lanes) newTable() table {
	return table{data: kernel.Alloc((l.types() + 1) * l.columns()), rows: l.types() + 1}
}

// at returns the vector of columns that starts at a given one.
func (t table) at(column int) kernel.Matrix {
	return kernel.Matrix{Data: t.data[column*t.rows:][:kernel.Lanes*t.rows], Stride: kernel.Lanes}
}

// baseline returns the last row of such a vector.
func (t table) baseline(column int) []float32 { return t.at(column).Row(t.rows-1, kernel.Lanes) }

func (l *lanes) begin(w *weights, derive bool) {
	round(l.p.Data, w.p, 1)
	round(l.repeat, w.repeat, lift/l.rate)
	place := func(row []float32, values []float64) {
		for _, c := range l.cells {
			row[c.column] = float32(values[c.at] * (lift / l.rate))
		}
	}
	for j := range l.rank {
		row := l.spread.Row(j, l.columns())
		place(row, rowOf(w.alpha, j, l.Decays*l.rank))
		row[2*l.width] = float32(w.beta[j] * (lift / l.rate))
	}
	fading := make([]float32, l.columns())
	place(fading, w.beta[l.rank:])
	for column := 0; column < l.columns(); column += kernel.Lanes {
		kernel.Product(l.table.at(column), kernel.Zero, l.p, l.spread.At(0, column), l.types(), kernel.Lanes, l.rank)
		copy(l.table.baseline(column), fading[column:])
	}
	if derive && l.back.data == nil {
		l.back, l.bySpread = l.newTable(), kernel.NewMatrix(l.rank, l.columns())
		l.unspread, l.byP = kernel.NewMatrix(l.columns(), kernel.Pad(l.rank)), kernel.NewMatrix(l.types(), kernel.Pad(l.rank))
	}
	clear(l.back.data)
}

func (l *lanes) sum(worker, shard int, _ *weights, derive bool) float64 {
	return l.passes[worker].run(l.tiles[shard], derive)
}

func (l *lanes) collect(worker int, gain *weights) {
	p := l.passes[worker]
	kernel.AddScaled(l.back.data, 1, p.back.data)
	addScaled(gain.repeat, 1/l.rate, p.byRepeat)
}

func (l *lanes) finish(e *evaluation, w *weights) {
	kernel.Transpose(l.unspread, l.spread, l.rank, l.columns())
	clear(l.byP.Data)
	fading := make([]float32, l.columns())
	for column := 0; column < l.columns(); column += kernel.Lanes {
		back := l.back.at(column)
		kernel.Product(l.byP, l.byP, back, l.unspread.At(column, 0), l.types(), l.byP.Stride, kernel.Lanes)
		kernel.ProductT(l.bySpread.At(0, column), kernel.Zero, l.p, back, l.rank, kernel.Lanes, l.types())
		copy(fading[column:], l.back.baseline(column))
	}
	for u := range l.types() {
		for i, sum := range l.byP.Row(u, l.rank) {
			e.gain.p[u*l.rank+i] = float64(sum) * (1 / lift)
		}
	}
	span := 1 / l.rate
	take := func(values []float64, row []float32) {
		for _, c := range l.cells {
			values[c.at] = float64(row[c.column]) * span
		}
	}
	take(e.gain.beta[l.rank:], fading)
	for j := range l.rank {
		row := l.bySpread.Row(j, l.columns())
		take(rowOf(e.gain.alpha, j, l.Decays*l.rank), row)
		e.gain.beta[j] = float64(row[2*l.width]) * span
		e.explained[j] = w.beta[j] * e.gain.beta[j]
	}
	for _, c := range l.cells {
		e.explained[c.at%l.rank] += float64(l.bySpread.Row(c.at%l.rank, l.columns())[l.width+c.column]) / lift
	}
}
