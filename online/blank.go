package online

// A blank is an outage if it is blankShare of the time that the feed ran, and would have held blankEvents.
const blankShare, blankEvents = 0.1, 100

// findBlanks returns the stretches with no event at all that are a large part of a log, and have no like in it.
// Unlike findOutages, it finds them among users who are often silent for as long.
func findBlanks(times timeline) (found []incident) {
	middle := times.middle()
	if len(middle) < blankEvents {
		return nil
	}
	whole := middle[len(middle)-1].Since(middle[0])
	for i := 1; i < len(times); i++ {
		blank, ran := times[i].Since(times[i-1]), whole
		if times[i-1] >= middle[0] && times[i] <= middle[len(middle)-1] {
			ran -= blank
		} else if blank <= whole {
			continue // a log may well thin out at its ends
		}
		span := Span{times[i-1] + 1, times[i]}
		if blank > ran*max(blankShare, blankEvents/float64(len(middle))) && middle.lulls(blank/2, len(middle)/1000) <= 1 && !times.mayBeWeekend(span) {
			found = append(found, incident{Span: span, cause: Outage, reason: "the whole feed was silent for " + rounded(blank)})
		}
	}
	return found
}
