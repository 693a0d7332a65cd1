package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // zone names must work on Windows and in an empty container

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/online"
)

// Input says how records become events. Its keys are under input, or under files
// if they mean nothing for a topic.
type Input struct {
	// Options is what every decoder is given.
	Options ingest.Options
	// Tick is the resolution of recorded times, or 0 to detect it.
	Tick time.Duration

	Encoding   string
	SkipBad    bool
	MaxEvents  int
	Ties       ingest.Ties
	KeepStrays bool

	unit, zone, observedUntil, passwordFile string
	registryTLS                             TLS
}

func (in *Input) declare() []Setting {
	o := &in.Options
	return slices.Concat([]Setting{
		key("input.preset", &o.Preset, "", "The envelope, if its field names do not give it away: "+strings.Join(ingest.Presets(), ", ")+".").flag("preset"),
		key("input.user_field", &o.Fields.User, "", "Where the user is: a name, a path (a.b), fall-backs (a,b), parts (a+b), a list (a[].b), @key or @header.NAME.").flag("user-field"),
		key("input.type_field", &o.Fields.Type, "", "Where the event's type is; or none, if all are of one type.").flag("type-field"),
		key("input.default_type", &o.DefaultType, "", "The type of events that have none. In a log with no types it is purchase, or refund for a row that pays back.").flag("default-type"),
		key("input.stage_field", &o.Fields.Stage, "", "Where it says whether an activity starts or completes; or none.").flag("stage-field"),
		key("input.time_field", &o.Fields.Time, "", "Where the event's time is. A record without one has its own timestamp.").flag("time-field"),
		key("input.id_field", &o.Fields.ID, "", "Where the event's id is, by which repeats are dropped; or none.").flag("id-field"),
		key("input.anonymous_field", &o.Fields.Anonymous, "", "Where the id from before logging in is, which gets linked to the user; or none.").flag("anonymous-field"),
		key("input.attributes", &o.Attributes, nil, "Fields to keep with each event, for the model to read. Each is a number or a category, as its values show, or as in FIELD:number and FIELD:category.").flag("attribute"),
		key("input.amount_field", &o.Amount, "", "Where an event's worth is: a field, or a product such as quantity*price.").flag("amount-field"),
		key("input.decimal_mark", &o.DecimalMark, "", "What comes before the fraction in a number such as 1,234: point or comma. By default a file's other numbers settle it.").flag("decimal-mark"),
		key("input.time_unit", &in.unit, "", "The unit of numeric times: ns, us, ms, s, m, h or d; or excel or yyyymmdd, for dates. By default an epoch time's size tells it, and small numbers are seconds.").flag("time-unit"),
		key("input.time_format", &o.TimeFormat, "", "How times are written, as for strftime: %d.%m.%Y %H:%M. The usual forms need none.").flag("time-format"),
		key("input.undated", &o.Undated, false, "Numeric times count from an arbitrary start, even those as large as epoch times.").flag("undated"),
		key("input.time_zone", &in.zone, "UTC", "The zone of times that name none, such as Europe/Paris or +05:30.").flag("time-zone"),
		key("input.date_order", &o.DateOrder, "", "How to read 01/02/2027 or 27/01/02: dmy, mdy or ymd. By default a file's other dates settle it.").flag("date-order"),
		key("input.tick", &in.Tick, 0, "The resolution of recorded times, such as 1s. 0 detects it.").flag("tick"),
		key("input.rename", &o.Types.Rename, nil, "Rules old=new that rename types, before they are filtered. * matches any text.").flag("rename"),
		key("input.include", &o.Types.Include, nil, "The only types to keep. * matches any text.").flag("include"),
		key("input.exclude", &o.Types.Exclude, nil, "Types to leave out. * matches any text.").flag("exclude"),
		key("input.debounce", &o.Debounce, nil, "Fold a type's repeats within a window into one: 30s for every type, or type=30s.").flag("debounce"),
		key("input.registry.url", &o.Registry.URL, "", "The schema registry, for Avro, Protobuf and JSON Schema records.").flag("schema-registry"),
		key("input.registry.username", &o.Registry.Username, "", "The user name or API key for the schema registry."),
		key("input.registry.password", &o.Registry.Password, "", "The password or API secret for the schema registry."),
		key("input.registry.password_file", &in.passwordFile, "", "A file that holds the password."),
	}, in.registryTLS.declare("input.registry"), []Setting{
		key("files.encoding", &in.Encoding, "utf-8", "The character set of text files with no byte order mark, such as windows-1252.").flag("encoding"),
		key("files.skip_bad", &in.SkipBad, false, "Count and skip the rows that cannot be read, rather than stop at the first.").flag("skip-bad"),
		key("files.order_field", &o.Fields.Order, "", "What the lines of one order share, which make one event; or none. In a log with no types it is found by its name.").flag("order-field"),
		key("files.ties", &in.Ties, "", "The order of a user's events at one time: file, reverse or shuffle. By default, the way that the rows were sorted tells.").flag("ties"),
		key("files.keep_strays", &in.KeepStrays, false, "Keep the few events whose dates are over ten years from all others.").flag("keep-strays"),
		key("files.max_events", &in.MaxEvents, 5_000_000, "Past this many events, train and evaluate keep a sample of whole users. 0 keeps all.").flag("max-events"),
		key("files.observed_until", &in.observedUntil, "", "When observation ended, or none. By default a dated file's last event but for strays, and none for undated times.").flag("observed-until"),
	})
}

var timeUnits = map[string]time.Duration{
	"": 0, "auto": 0,
	"ns": time.Nanosecond, "nanoseconds": time.Nanosecond,
	"us": time.Microsecond, "µs": time.Microsecond, "microseconds": time.Microsecond,
	"ms": time.Millisecond, "milliseconds": time.Millisecond,
	"s": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hours": time.Hour,
	"d": day, "days": day,
}

// check also completes Options with the settings that are kept as text.
func (in *Input) check() (err error) {
	if err := errors.Join(in.parseUnit(), in.secureRegistry(), ingest.CheckEncoding(in.Encoding), in.Ties.Validate()); err != nil {
		return err
	}
	if in.Options.TimeZone, err = parseZone(in.zone); err != nil {
		return err
	}
	if in.MaxEvents < 0 {
		return errors.New("files.max_events must not be negative")
	}
	if _, err := ingest.NewDecoder(in.Options); err != nil {
		return fmt.Errorf("input: %w", err)
	}
	if in.observedUntil != "" && in.observedUntil != "none" {
		if _, _, err := ingest.ParseTime(in.observedUntil, in.Options); err != nil {
			return fmt.Errorf("files.observed_until: %w", err)
		}
	}
	return nil
}

func (in *Input) parseUnit() (err error) {
	name, known := strings.ToLower(in.unit), false
	if days := ingest.DayNumbers(name); days == ingest.Spreadsheet || days == ingest.Compact {
		in.Options.DayNumbers = days
	} else if in.Options.TimeUnit, known = timeUnits[name]; !known {
		if in.Options.TimeUnit, err = ParseDuration(name); err != nil {
			return fmt.Errorf("input.time_unit is %q: choose from ns, us, ms, s, m, h, d, excel and yyyymmdd, or give a duration such as 100ms", in.unit)
		}
	}
	return nil
}

func (in *Input) secureRegistry() error {
	registry := &in.Options.Registry
	if registry.URL == "" {
		return nil
	}
	var errs [2]error
	registry.Password, errs[0] = Secret(registry.Password, in.passwordFile)
	registry.TLS, errs[1] = in.registryTLS.Config()
	if err := errors.Join(errs[:]...); err != nil {
		return fmt.Errorf("the settings under input.registry: %w", err)
	}
	if registry.TLS != nil && !strings.HasPrefix(registry.URL, "https://") {
		return errors.New("input.registry.tls is set, so input.registry.url must start with https://")
	}
	return in.registryTLS.check("input.registry")
}

func parseZone(name string) (*time.Location, error) {
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("input.time_zone is %q: give a name such as Europe/Paris, or an offset such as +05:30", name)
	}
	return zone, nil
}

// EndIsGiven reports whether the end of observation is set, and not left to the logs.
func (in *Input) EndIsGiven() bool { return in.observedUntil != "" }

// ObservedUntil returns when the observation of some logs ended, or nil if that is unknown.
func (in *Input) ObservedUntil(logs ...*event.Log) (*event.Time, error) {
	switch in.observedUntil {
	case "none":
		return nil, nil
	case "":
		return online.ObservedUntil(logs...), nil
	}
	end, undated, err := ingest.ParseTime(in.observedUntil, in.Options)
	if err == nil && undated != logs[0].Undated {
		err = fmt.Errorf("--observed-until %q and the events' times must both be dates, or both be plain numbers", in.observedUntil)
	}
	return &end, err
}
