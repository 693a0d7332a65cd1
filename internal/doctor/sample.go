package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model"
)

// Sample is what nextwhen would read from a source.
type Sample struct {
	Source string `json:"source"`
	Format string `json:"format,omitempty"`
	Preset string `json:"preset,omitempty"`
	Fields Fields `json:"fields"`
	// TimeUnit is that of numeric times, and empty for dates.
	TimeUnit string `json:"time_unit,omitempty"`
	Undated  bool   `json:"undated"`
	// Tick is in seconds.
	Tick  float64 `json:"tick"`
	First string  `json:"first"`
	Last  string  `json:"last"`

	Records int `json:"records"`
	// Partial is set if the source holds more records than were read.
	Partial bool        `json:"partial"`
	Events  int         `json:"events"`
	Users   int         `json:"users"`
	Types   []TypeCount `json:"types"`
	// TieShare is the share of a user's consecutive events that have the same time.
	TieShare    float64             `json:"tie_share"`
	Rejects     int                 `json:"rejects"`
	RejectShare float64             `json:"reject_share"`
	Skipped     map[ingest.Skip]int `json:"skipped"`
	// Attributes are the fields that could be named as attributes or as the amount.
	Attributes []Attribute `json:"attributes"`
	// Settings is YAML that pins this reading.
	Settings string `json:"settings"`
}

// Fields says where the parts of an event were found. Time is empty for the record's own timestamp.
type Fields struct {
	User      string `json:"user"`
	Type      string `json:"type"`
	Time      string `json:"time"`
	ID        string `json:"id,omitempty"`
	Anonymous string `json:"anonymous,omitempty"`
	Stage     string `json:"stage,omitempty"`
	Order     string `json:"order,omitempty"`
}

// Attribute is a field that could serve as one, as the first rows show it.
type Attribute struct {
	Field string `json:"field"`
	// Kind is number or category, or amount for a number that seems to be an event's worth.
	Kind string `json:"kind"`
	// Values counts the different ones, and Filled is the share of rows that have one. A product has neither.
	Values  int     `json:"values,omitempty"`
	Filled  float64 `json:"filled,omitempty"`
	Example string  `json:"example,omitempty"`
}

// TypeCount is how often a type occurred.
type TypeCount struct {
	Type   string `json:"type"`
	Events int    `json:"events"`
}

// File samples the first rows of one file.
func (r *Report) File(ctx context.Context, in *config.Input, files ingest.Files, rows int) {
	source := files.Paths[0]
	files.SkipBad, files.MaxRows, files.MaxEvents, files.Describe = true, rows, 0, true
	log, summary, err := files.Log(ctx, &event.Types{})
	if err != nil {
		r.add(source, Failed, "%s", withoutSource(err, source))
		return
	}
	if summary.Events == 0 && summary.Bad == 0 {
		r.add(source, Failed, "no events among its %s", display.Counted(summary.Rows, "row"))
		return
	}
	if summary.Bad > 0 && summary.Events > 0 && !in.SkipBad {
		r.add(source, Failed, "a bad row stops the other commands: mend the file, or give --skip-bad")
	}
	r.examine(source, in, log, summary)
}

// withoutSource drops the file's name from the start of an error, since its check names it.
func withoutSource(err error, source string) string {
	rest, named := strings.CutPrefix(err.Error(), source+":")
	if named && !strings.HasPrefix(rest, " ") {
		return "line " + rest
	}
	return strings.TrimSpace(rest)
}

// examine describes what was read, and checks whether it can be learned from.
func (r *Report) examine(source string, in *config.Input, log *event.Log, read ingest.Summary) {
	if read.Bad > 0 {
		verdict := Warning
		if 2*read.Bad > read.Rows {
			verdict = Failed
		}
		r.add(source, verdict, "%s of %s cannot be read. The first: %v", display.Count(read.Bad), display.Counted(read.Rows, "record"), read.FirstBad)
	}
	if log.Events() == 0 {
		if read.Bad == 0 {
			r.add(source, Warning, "no events among its %s", display.Counted(read.Rows, "record"))
		}
		return
	}
	s := describe(source, in, log, read)
	r.Samples = append(r.Samples, s)
	r.add(source, OK, "%s of %s", display.Counted(s.Events, "event"), display.Counted(s.Users, "user"))
	if s.Events-s.Users < model.MinEvents {
		r.add(source, Warning, "only %s %s an earlier one of the same user: too few to learn from, or the user field is wrong", display.Counted(s.Events-s.Users, "event"), display.Agreeing(s.Events-s.Users, "follows", "follow"))
	}
	if len(s.Types) > 100 && len(s.Types) > s.Events/10 {
		r.add(source, Warning, "most types are too rare to learn: check the type field, or group them with --rename")
	}
	if s.TieShare > 0.5 {
		r.add(source, Warning, "most events have the time of the one before: choose a finer time field, or fold repeats with --debounce")
	}
	for _, skip := range []ingest.Skip{ingest.Repeated, ingest.Placeholder, ingest.Rowless} {
		if count := read.Skipped[skip]; count > 0 {
			r.add(source, Warning, "left out as %s: %s. For each, %s", skip, display.Count(count), skip.Why())
		}
	}
	for _, doubt := range slices.Concat(read.Notes, ingest.Doubts(log)) {
		r.add(source, Warning, "%s", doubt)
	}
	if end, _ := log.End(); !log.Undated && time.Until(end.UTC()) > time.Hour {
		r.add(source, Warning, "the last event is over an hour in the future, and serve rejects such events: check --time-zone and --time-unit")
	}
}

func describe(source string, in *config.Input, log *event.Log, read ingest.Summary) *Sample {
	layout := read.Layout
	s := &Sample{
		Source: source, Format: read.Format, Preset: layout.Preset, Fields: Fields(layout.Fields), Undated: log.Undated,
		Tick:    cmp.Or(in.Tick.Seconds(), model.DetectTick(log)),
		Records: read.Rows, Partial: read.Cut, Events: log.Events(), Users: len(log.Sequences),
		Rejects: read.Bad, RejectShare: float64(read.Bad) / float64(read.Rows), Skipped: read.Skipped,
	}
	if s.TimeUnit = string(layout.DayNumbers); layout.TimeUnit != 0 {
		s.TimeUnit = unitName(layout.TimeUnit)
	}
	counts, ties := make([]int, log.Types.Len()), 0
	last, _ := log.End()
	first := last
	for _, sequence := range log.Sequences {
		first = min(first, sequence.Entries[0].Time)
		for i, e := range sequence.Entries {
			if counts[e.Type]++; i > 0 && e.Time == sequence.Entries[i-1].Time {
				ties++
			}
		}
	}
	s.First, s.Last = string(ingest.AppendTime(nil, first, s.Undated)), string(ingest.AppendTime(nil, last, s.Undated))
	s.TieShare = float64(ties) / float64(max(1, s.Events-s.Users))
	for at, name := range log.Types.Names() {
		s.Types = append(s.Types, TypeCount{name, counts[at]})
	}
	slices.SortFunc(s.Types, func(x, y TypeCount) int { return cmp.Or(y.Events-x.Events, strings.Compare(x.Type, y.Type)) })
	s.Attributes = make([]Attribute, len(read.Candidates))
	for i, c := range read.Candidates {
		s.Attributes[i] = Attribute{Field: c.Field, Kind: c.Kind.String(), Values: c.Values, Filled: c.Filled, Example: c.Example}
	}
	s.Settings = settings(in, layout, s.TimeUnit)
	return s
}

// unitName writes 1ms as ms, which is how --time-unit is usually given.
func unitName(unit time.Duration) string {
	written := strings.Replace(config.FormatDuration(unit), "µ", "u", 1)
	if name, ok := strings.CutPrefix(written, "1"); ok && !strings.ContainsAny(name, "0123456789") {
		return name
	}
	return written
}

func settings(in *config.Input, layout ingest.Layout, unit string) string {
	type input struct {
		Preset      string             `yaml:"preset,omitempty"`
		User        string             `yaml:"user_field,omitempty"`
		Type        string             `yaml:"type_field,omitempty"`
		DefaultType string             `yaml:"default_type,omitempty"`
		Stage       string             `yaml:"stage_field,omitempty"`
		Time        string             `yaml:"time_field,omitempty"`
		ID          string             `yaml:"id_field,omitempty"`
		Anonymous   string             `yaml:"anonymous_field,omitempty"`
		Attributes  []string           `yaml:"attributes,omitempty,flow"`
		Amount      string             `yaml:"amount_field,omitempty"`
		DecimalMark ingest.DecimalMark `yaml:"decimal_mark,omitempty"`
		TimeUnit    string             `yaml:"time_unit,omitempty"`
		TimeFormat  string             `yaml:"time_format,omitempty"`
		Undated     bool               `yaml:"undated,omitempty"`
		TimeZone    string             `yaml:"time_zone"`
		DateOrder   ingest.DateOrder   `yaml:"date_order,omitempty"`
	}
	type files struct {
		Order string `yaml:"order_field,omitempty"`
	}
	f, o := layout.Settled, &in.Options
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	_ = encoder.Encode(struct { // plain strings always encode
		Input input `yaml:"input"`
		Files files `yaml:"files,omitempty"`
	}{input{
		Preset: layout.Preset, User: f.User, Type: f.Type, DefaultType: o.DefaultType, Stage: f.Stage, Time: f.Time, ID: f.ID, Anonymous: f.Anonymous,
		Attributes: o.AttributeTexts(), Amount: o.Amount, DecimalMark: o.DecimalMark,
		TimeUnit: unit, TimeFormat: o.TimeFormat, Undated: o.Undated, TimeZone: o.TimeZone.String(), DateOrder: layout.DateOrder,
	}, files{f.Order}})
	return out.String()
}
