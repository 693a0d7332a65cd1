package outcome

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// The shares of moments that are just after events, as the stream asks, and that are spread over the
	// octaves of silence. The rest are spread over calendar time, as worklists ask.
	atEventShare, octaveShare = 0.15, 0.1
	// Silences that seldom end, such as those of closed cases, are thinned by endingPower of
	// the share that do, down to leastDensity. Otherwise they would be nearly all moments.
	endingPower, leastDensity = 0.6, 0.02
	octaves                   = 64
)

// moment is some silence into a sample.
type moment struct {
	silence float64
	sample  int32
}

// timeline describes the times of some data.
type timeline struct {
	// Moments are drawn from start on, which leaves out wrong dates long before the rest.
	start, end event.Time
	// shared marks data that all users were observed in until its end, so that later means newer.
	shared bool
	// These are in seconds.
	shortGap, medianGap, meanGap float64
}

func measureTimeline(f *model.Future, tick float64) timeline {
	const measured = 10_000
	line := timeline{end: math.MinInt64}
	for i, s := range f.Samples {
		line.end, line.shared = max(line.end, f.End(int32(i))), line.shared || s.Censored
	}
	var starts []event.Time
	var gaps []float64
	for i := 0; i < len(f.Samples); i += 1 + len(f.Samples)/measured {
		starts = append(starts, f.Samples[i].Start())
	}
	slices.Sort(starts)
	early := starts[len(starts)/100]
	line.start = starts[slices.IndexFunc(starts, func(t event.Time) bool { return early.Since(t) <= line.end.Since(early) })]
	for i := 0; i < len(f.Samples); i += 1 + len(f.Samples)/measured {
		if s := f.Samples[i]; !s.Censored && s.Recorded > 0 && s.Start() >= line.start {
			gaps = append(gaps, s.Recorded)
			line.meanGap += s.Recorded
		}
	}
	gaps = append(gaps, tick)
	slices.Sort(gaps)
	line.shortGap, line.medianGap, line.meanGap = gaps[len(gaps)/10], gaps[len(gaps)/2], (line.meanGap+tick)/float64(len(gaps))
	return line
}

// octaveStart returns the silence, in short gaps, at which an octave starts. The first starts at 0.
func octaveStart(octave int) float64 { return float64(uint64(1) << octave >> 1) }

// place returns the octave of a silence in short gaps, and how far through it that is.
func place(silence float64) (octave int, part float64) {
	silence = min(silence, 1<<(octaves-3))
	octave = bits.Len64(uint64(silence))
	return octave, (silence - octaveStart(octave)) / (octaveStart(octave+1) - octaveStart(octave))
}

// drawMomentsFrom is drawMoments from a time on. It keeps the moments of silences that began
// earlier, or the head would know nothing of users who have been away for longer.
func drawMomentsFrom(from event.Time, f *model.Future, line timeline, rows []int32, count int, random *rand.Rand) []moment {
	const mostOverdrawn = 20
	early := func(m moment) bool { return model.After(f.Samples[m.sample].Start(), m.silence) < from }
	moments := drawMoments(f, line, rows, count, random)
	drawn := len(moments)
	if moments = slices.DeleteFunc(moments, early); len(moments) == drawn {
		return moments
	}
	return slices.DeleteFunc(drawMoments(f, line, rows, min(mostOverdrawn*count, count*drawn/(1+len(moments))), random), early)
}

// drawMoments returns about count moments, in the order of their samples. rows
// gives the row of each type. A moment's chance rests only on what came before it, so the
// outcomes of those that are drawn are a fair sample. It falls a little from the data's end to its start.
func drawMoments(f *model.Future, line timeline, rows []int32, count int, random *rand.Rand) (moments []moment) {
	const halvings, recencyMean = 0.5, 0.85
	total, usable := float64(count)/recencyMean, 0.0
	masses := silenceMasses(f, line, rows)
	for _, s := range f.Samples {
		if s.Start() >= line.start {
			usable++
		}
	}
	span := line.end.Since(line.start)
	add := func(sample int, silence float64) {
		if age := line.end.Since(f.Samples[sample].Start()) - silence; !line.shared || random.Float64() < math.Exp2(-halvings*age/span) {
			moments = append(moments, moment{silence, int32(sample)})
		}
	}
	due := random.Float64()
	for i, s := range f.Samples {
		if s.Start() < line.start {
			continue
		}
		if random.Float64()*usable < total*atEventShare {
			add(i, 0)
		}
		mass := &masses[rows[s.History.Last().Type]]
		last, part := place(s.Recorded / line.shortGap)
		whole := total * (mass[last] + part*(mass[last+1]-mass[last]))
		for octave := 0; due < whole; due += 0.5 + random.Float64() {
			for total*mass[octave+1] <= due {
				octave++
			}
			part := (due/total - mass[octave]) / (mass[octave+1] - mass[octave])
			add(i, line.shortGap*(octaveStart(octave)+part*(octaveStart(octave+1)-octaveStart(octave))))
		}
		due -= whole
	}
	return moments
}

// silenceMasses returns, for each row of a last type, the share of all moments that one silence gets up to the start of each octave.
func silenceMasses(f *model.Future, line timeline, rows []int32) [][octaves]float64 {
	// These count the silences that pass through each octave, and those of them that end in an event.
	passing, ending := make([][octaves]float64, slices.Max(rows)+1), make([][octaves]float64, slices.Max(rows)+1)
	for _, s := range f.Samples {
		if s.Start() < line.start {
			continue
		}
		row := rows[s.History.Last().Type]
		last, part := place(s.Recorded / line.shortGap)
		for octave := range last + 1 {
			share := min(1, float64(last-octave)+part)
			if passing[row][octave] += share; !s.Censored {
				ending[row][octave] += share
			}
		}
	}
	length := func(octave int) float64 { return octaveStart(octave+1) - octaveStart(octave) }
	density := func(row, octave int) float64 {
		return leastDensity + math.Pow((ending[row][octave]+0.5)/(passing[row][octave]+1), endingPower)
	}
	byTime, byOctave := 1e-9, 1e-9
	for row := range passing {
		for octave, silences := range passing[row][:octaves-1] {
			byTime, byOctave = byTime+silences*density(row, octave)*length(octave), byOctave+silences*density(row, octave)
		}
	}
	masses := make([][octaves]float64, len(passing))
	for row := range masses {
		for octave := range octaves - 1 {
			masses[row][octave+1] = masses[row][octave] + density(row, octave)*((1-atEventShare-octaveShare)*length(octave)/byTime+octaveShare/byOctave)
		}
	}
	return masses
}
