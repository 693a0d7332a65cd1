package ingest

import (
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/format"
	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
	"github.com/nextwhen/nextwhen/ingest/internal/survey"
)

// maxPreviewBytes ends a preview of large records early.
const maxPreviewBytes = 4 << 20

// preview holds back the first records of a file, so that their values can decide how all are read.
type preview struct {
	*examination
	records []format.Record
	bytes   int
	// names are those of the first row, joined.
	names string
}

// addToPreview keeps a record, and ends the preview once it is full or of no use.
func (r *fileReader) addToPreview(record *format.Record) error {
	p, kept := r.preview, *record
	kept.Row = row.Row{Names: record.Row.Names, Cells: slices.Clone(record.Row.Cells)}
	if record.Table == nil {
		kept.Row.Names = slices.Clone(record.Row.Names)
	}
	p.records, p.bytes = append(p.records, kept), p.bytes+record.Row.Size()+len(record.JSON)+len(record.Snowplow)
	if record.IsHeader {
		r.narrow(record.Table, survey.Heeds)
		if b := r.bind(slices.Concat(record.Table.Names, r.partition.Names), r.preset); b.preset.reshape == nil {
			p.trial.observe(b, &row.Row{Names: b.header.Names})
		}
	} else {
		p.trial.begin()
		_ = p.trial.decode(record) // the real reading reports it
	}
	if p.names == "" && p.sample.Names != nil {
		p.names = strings.Join(p.sample.Names, "\x00")
	}
	enough := survey.Rows
	if len(p.sample.Names) <= format.FullScore && record.Table != nil && len(r.values.named) == 0 {
		enough /= 20 // there are no other fields to choose from
	}
	// Files with the same names are read alike, as the parts of one export must be.
	if _, known := r.findings[p.names]; known || p.plain && !r.describing || max(len(p.records)-1, p.sample.Len()) >= enough || p.bytes > maxPreviewBytes {
		return r.endPreview()
	}
	return nil
}

// endPreview decides how the file is read, and reads the records that were held back.
func (r *fileReader) endPreview() error {
	p := r.preview
	if r.preview = nil; len(p.records) == 0 {
		return nil
	}
	found, known := r.findings[p.names]
	if !known {
		var err error
		if found.Findings, err = p.conclude(p.records[0].Table); err != nil {
			return finalError{r.locate(p.records[0].Line, err)}
		}
		r.values.learn(&p.sample)
		for _, n := range r.values.named {
			found.marks = append(found.marks, n.marks.shown)
		}
		// A few rows that show nothing amiss do not speak for the next file.
		if p.names != "" && (p.sample.Len() >= survey.Rows/20 || len(found.Notes) > 0) {
			r.findings[p.names] = found
		}
	}
	for i, n := range r.values.named {
		n.marks.shown = found.marks[i]
	}
	r.follow(found.Findings)
	for _, note := range found.Notes {
		r.summary.note(note)
	}
	if r.describing && r.summary.Candidates == nil {
		r.summary.Candidates = p.candidates(r.Decoder)
	}
	if len(r.values.named) > 0 && !known {
		r.paths = p.sample.Paths()
	}
	for i := range p.records {
		if err := r.take(&p.records[i]); err != nil {
			return err
		}
	}
	return nil
}

// fileFindings are a survey's, with the decimal mark that each named value showed.
type fileFindings struct {
	survey.Findings
	marks []numeral.Mark
}
