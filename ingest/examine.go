package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/format"
	"github.com/nextwhen/nextwhen/ingest/internal/role"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
	"github.com/nextwhen/nextwhen/ingest/internal/survey"
)

// Candidate is a field that could be an attribute or the amount.
type Candidate = survey.Candidate

// examination gathers the first rows of a source for a survey, with a decoder of its own.
type examination struct {
	trial  *Decoder
	sample survey.Sample
	// given are the fields before any guess. preset is that of the first row.
	given  Fields
	preset *preset
	// plain is set if AppendRecord wrote the rows, so that there is nothing to decide.
	plain bool
}

// examine returns an examination that reads as d does.
func (d *Decoder) examine() *examination {
	trial, _ := NewDecoder(d.options) // d has passed the same checks
	trial.inFile, trial.partition, trial.describing = d.inFile, d.partition, d.describing
	x := &examination{trial: trial, given: d.options.Fields}
	trial.observe = func(b *binding, r *row.Row) {
		if x.preset == nil {
			x.preset, x.plain = b.preset, b == plainBinding
		}
		if !d.inFile { // a topic's caller reuses the memory
			r = r.Clone()
		}
		if x.sample.Add(r.Names, r.Cells); b.err == nil && trial.options.Guess && b != plainBinding {
			trial.keepGuesses(b)
		}
	}
	return x
}

// conclude runs the survey. table is nil unless the rows are a table's.
func (x *examination) conclude(table *format.Table) (survey.Findings, error) {
	if x.plain || x.preset == nil {
		return survey.Findings{}, nil
	}
	o, b := &x.trial.options, x.trial.bind(x.sample.Header().Names, x.preset)
	guess := survey.Guess{
		Lacks: b.lacks, Envelope: b.preset.isEnvelope(), Headerless: table != nil && table.Headerless,
		UnitGiven: o.TimeUnit != 0 || o.DayNumbers != "" || o.Undated, Constants: x.trial.partition.Names,
	}
	for r, given := range x.given.all() {
		if guess.Given[r] = *given != ""; b.fields[r].Bound() {
			guess.Fields[r] = b.fields[r].Expression
		} else if table != nil && guess.Given[r] && *given != field.None && role.Role(r) > role.Time {
			// All of a table's rows have the same names, so it is known to lack an optional field too.
			guess.Lacks = append(guess.Lacks, role.Lack{Role: role.Role(r), Given: *given})
		}
	}
	if b.partial && len(b.lacks) > 0 && x.sample.Len() < survey.Rows && len(x.sample.Names) <= slices.Index(x.sample.Names, partialMark)+1 {
		return survey.Findings{}, nil // changes with no rows at all, which are counted as such
	}
	found, err := survey.Examine(&x.sample, guess)
	if found.Fields[role.Type] != "" { // naming the type turns a preset's stage off
		found.Fields[role.Stage] = cmp.Or(found.Fields[role.Stage], guess.Fields[role.Stage])
	}
	for r, own := range o.Fields.all() {
		if !guess.Given[r] && found.Fields[r] == "" {
			found.Fields[r] = *own // the first row's guess
		}
	}
	return found, err
}

// follow makes a decoder read by the findings of a survey.
func (d *Decoder) follow(found survey.Findings) {
	for r, own := range d.options.Fields.all() {
		*own = cmp.Or(found.Fields[r], *own)
	}
	if d.found = found; found.CompactDates {
		d.clock.Days = Compact
	}
	if d.clock.File != nil {
		d.clock.File.PadClock = found.PadClock
	}
	d.rebind()
}

// candidates returns the fields that could serve a decoder that follows the survey.
func (x *examination) candidates(d *Decoder) []Candidate {
	var roles [role.Count]string
	if !x.plain && x.preset != nil {
		for r, f := range d.bind(x.sample.Header().Names, x.preset).fields {
			roles[r] = f.Expression
		}
	}
	return survey.Candidates(&x.sample, roles)
}

// Examination is what the values of some records say of their fields.
type Examination struct {
	// Options read the records rightly. Notes say where their fields go against the names.
	Options    Options
	Notes      []string
	Candidates []Candidate
}

// Examine checks a topic's records as the first rows of a file are checked. Its error says all that they leave open.
func Examine(ctx context.Context, options Options, records []Record) (Examination, error) {
	options.Guess = true
	d, err := NewDecoder(options)
	if err != nil {
		return Examination{}, err
	}
	d.describing = true
	x := d.examine()
	for _, record := range records[:min(len(records), survey.Rows)] {
		if _, _, err := x.trial.Decode(ctx, record); errors.Is(err, ErrUnavailable) {
			return Examination{}, err
		}
	}
	found, err := x.conclude(nil)
	found.Fields[role.Order] = "" // each record is read alone
	d.follow(found)
	d.options.Guess, d.options.DayNumbers = false, d.clock.Days
	return Examination{Options: d.options, Notes: found.Notes, Candidates: x.candidates(d)}, err
}
