package alert

import (
	"encoding/binary"
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/wire"
)

// state is what alerts remember of a user, in Profile.Alerts. The zero value is nothing, and takes no bytes.
// Otherwise it is, in varints unless a size is given:
//
//	the number of watches, and for each its key (4 bytes), time (8 bytes) and whether it is above (1 byte)
//	the id of the silence's prediction, and unless that is empty when it is overdue (8 bytes) and model
//	if there are any, or more follows, the number of --deadlines, and for each its key (4 bytes) and whether it has alerted (1 byte),
//	and if not when it is at risk and due (8 bytes each) and its chance (4 bytes); then their prediction's id and model
//	if there is more, flags (1 byte) that say which of these parts follow:
//	  the silence's phase (1 byte), and when it began and may first alert (8 bytes each)
//	  the incident's id, and its time (8 bytes)
//	  the surprises of the newest events (1 byte each)
//	  for each reason, the time of the last odd behaviour (8 bytes)
//
// Parts that are added go at the end, and are optional.
type state struct {
	// watches are those that have alerted, for as long as that matters.
	watches []watchState
	// prediction, unless empty, is the id of the prediction by which the present
	// silence is overdue at due. model is the version that made it.
	prediction []byte
	due        event.Time
	model      int
	// Once the silence has passed due, since is its start, and notBefore the earliest time for its alert.
	phase            phase
	since, notBefore event.Time
	// recheck is when to look at a held silence again. It is not stored, since the schedule holds it.
	recheck event.Time
	// deadlines are those that have alerted or may yet, by the prediction of this id and version.
	deadlines          []deadlineState
	deadlinePrediction []byte
	deadlineModel      int
	// incident, unless empty, is that of the user's last alert, which was on an event at incidentAt.
	incident   []byte
	incidentAt event.Time
	// surprises are the levels of the newest events, newest first. oddAt is by reason, and 0 for never.
	surprises [shortRun]level
	oddAt     [len(reasons)]event.Time
}

const (
	hasPhase = 1 << iota
	hasIncident
	hasSurprises
	hasOddAt
)

// parts returns the flags of the optional parts that hold something.
func (s *state) parts() (flags byte) {
	for i, has := range [...]bool{s.phase != expected, len(s.incident) > 0, s.surprises != [shortRun]level{}, s.oddAt != [len(reasons)]event.Time{}} {
		if has {
			flags |= 1 << i
		}
	}
	return flags
}

// next returns the first time at which an alert is due, or nil.
func (s *state) next() (due *event.Time) {
	if len(s.prediction) > 0 && s.phase != alerted {
		if due = &s.due; s.recheck != 0 {
			due = &s.recheck
		}
	}
	for i := range s.deadlines {
		if d := &s.deadlines[i]; !d.alerted && (due == nil || d.atRisk < *due) {
			due = &d.atRisk
		}
	}
	return due
}

// watchState is the last alert of one watch.
type watchState struct {
	// key is a checksum of the watch, and at the event time of its alert.
	key uint32
	at  event.Time
	// above is set until the chance next falls under the threshold.
	above bool
}

func (s *state) pack(dst []byte) []byte {
	parts := s.parts()
	if len(s.watches) == 0 && len(s.prediction) == 0 && len(s.deadlines) == 0 && parts == 0 {
		return dst
	}
	dst = binary.AppendUvarint(dst, uint64(len(s.watches)))
	for _, w := range s.watches {
		if dst = append(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(dst, w.key), uint64(w.at)), 0); w.above {
			dst[len(dst)-1] = 1
		}
	}
	if dst = append(binary.AppendUvarint(dst, uint64(len(s.prediction))), s.prediction...); len(s.prediction) > 0 {
		dst = binary.AppendUvarint(binary.LittleEndian.AppendUint64(dst, uint64(s.due)), uint64(s.model))
	}
	if len(s.deadlines) == 0 {
		if s.deadlinePrediction, s.deadlineModel = s.deadlinePrediction[:0], 0; parts == 0 {
			return dst
		}
	}
	dst = binary.AppendUvarint(dst, uint64(len(s.deadlines)))
	for _, d := range s.deadlines {
		if dst = append(binary.LittleEndian.AppendUint32(dst, d.key), 0); d.alerted {
			dst[len(dst)-1] = 1
			continue
		}
		dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, uint64(d.atRisk)), uint64(d.at))
		dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(d.miss))
	}
	dst = append(binary.AppendUvarint(dst, uint64(len(s.deadlinePrediction))), s.deadlinePrediction...)
	if dst = binary.AppendUvarint(dst, uint64(s.deadlineModel)); parts == 0 {
		return dst
	}
	return s.packParts(append(dst, parts), parts)
}

func appendTimes(dst []byte, times ...event.Time) []byte {
	for _, t := range times {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(t))
	}
	return dst
}

func (s *state) packParts(dst []byte, parts byte) []byte {
	if parts&hasPhase != 0 {
		dst = appendTimes(append(dst, byte(s.phase)), s.since, s.notBefore)
	}
	if parts&hasIncident != 0 {
		dst = appendTimes(append(binary.AppendUvarint(dst, uint64(len(s.incident))), s.incident...), s.incidentAt)
	}
	if parts&hasSurprises != 0 {
		dst = append(dst, s.surprises[:]...)
	}
	if parts&hasOddAt != 0 {
		dst = appendTimes(dst, s.oddAt[:]...)
	}
	return dst
}

func (s *state) unpackParts(r *wire.Reader) {
	parts := r.Byte()
	if parts&hasPhase != 0 {
		s.phase, s.since, s.notBefore = phase(r.Byte()), event.Time(r.Uint64()), event.Time(r.Uint64())
	}
	if parts&hasIncident != 0 {
		s.incident, s.incidentAt = append(s.incident, r.Bytes()...), event.Time(r.Uint64())
	}
	for i := 0; parts&hasSurprises != 0 && i < len(s.surprises); i++ {
		s.surprises[i] = r.Byte()
	}
	for i := 0; parts&hasOddAt != 0 && i < len(s.oddAt); i++ {
		s.oddAt[i] = event.Time(r.Uint64())
	}
}

// unpack takes a damaged state as none, which can repeat or miss one alert.
func (s *state) unpack(data []byte) {
	*s = state{watches: s.watches[:0], prediction: s.prediction[:0], deadlines: s.deadlines[:0], deadlinePrediction: s.deadlinePrediction[:0], incident: s.incident[:0]}
	if len(data) == 0 {
		return
	}
	r := wire.NewReader(data)
	for range r.Count() {
		s.watches = append(s.watches, watchState{key: r.Uint32(), at: event.Time(r.Uint64()), above: r.Byte() != 0})
	}
	if s.prediction = append(s.prediction, r.Bytes()...); len(s.prediction) > 0 {
		s.due, s.model = event.Time(r.Uint64()), int(r.Uvarint())
	}
	if r.More() {
		for range r.Count() {
			d := deadlineState{key: r.Uint32(), alerted: r.Byte() != 0}
			if !d.alerted {
				d.atRisk, d.at, d.miss = event.Time(r.Uint64()), event.Time(r.Uint64()), math.Float32frombits(r.Uint32())
			}
			s.deadlines = append(s.deadlines, d)
		}
		s.deadlinePrediction, s.deadlineModel = append(s.deadlinePrediction, r.Bytes()...), int(r.Uvarint())
	}
	if r.More() {
		s.unpackParts(&r)
	}
	if r.Failed() {
		s.unpack(nil)
	}
}
