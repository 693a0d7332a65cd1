package ingest

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// header finds columns by name.
type header struct {
	names []string
	// loose has each name as loosen gives it. member has the same for a list's
	// members, without the list's name, and is empty for other columns.
	loose, member []string
}

func newHeader(names []string) *header {
	h := &header{names: names, loose: make([]string, len(names)), member: make([]string, len(names))}
	for i, name := range names {
		h.loose[i] = loosen(name)
		if _, member, ok := strings.Cut(name, eachMark); ok {
			h.member[i] = loosen(member)
		}
	}
	return h
}

// loosen drops case and punctuation, so that "User ID", user_id and userId are one name.
func loosen(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '@' {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// column returns the position of a name, or -1.
func (h *header) column(name string) int {
	at, loose := slices.Index(h.names, name), loosen(name)
	if at < 0 && loose != "" {
		if at = slices.Index(h.loose, loose); at < 0 {
			at = slices.Index(h.member, loose)
		}
	}
	return at
}

// role is a part of an event, and the loose names under which it is found without a flag.
type role struct {
	name, flag string
	// usual names are in order of preference.
	usual []string
	// plausible names count only when guessing, if there is no usual name and just one of them.
	plausible []string
}

// roles are in the order of Fields.all.
var roles = [...]role{
	userRole: {
		name: "user", flag: "--user-field",
		usual: strings.Fields("userid user caseconceptname caseid case distinctid"),
		plausible: strings.Fields(`uid username customer customerid clientid account accountid memberid visitor visitorid
			device deviceid session sessionid usersession ticket ticketid patient patientid orderid traceid
			entity entityid subject subjectid playerid sequenceid seqid host`),
	},
	typeRole: {
		name: "type", flag: "--type-field",
		usual:     strings.Fields("eventtype eventname activity conceptname event type activityname activityid"),
		plausible: strings.Fields("action actiontype behavior behaviortype behaviour typeevent alarm alarmid alarmtype alertname mark task"),
	},
	timeRole: {
		name: "time", flag: "--time-field",
		usual: strings.Fields("eventtime eventtimestamp timetimestamp timestamp time completetimestamp ts datetime @timestamp occurredat"),
		plausible: strings.Fields(`date eventdate createdat created t timestampms timems tstamp unixtime epoch
			starttime starttimestamp startdate endtime endtimestamp enddate completetime timesincestart`),
	},
	idRole:        {name: "event id", flag: "--id-field", usual: strings.Fields("messageid insertid eventid uuid id")},
	anonymousRole: {name: "anonymous id", flag: "--anonymous-field", usual: []string{"anonymousid"}},
}

const (
	userRole = iota
	typeRole
	timeRole
	idRole
	anonymousRole
)

// findUsual returns the name of the column that plays the role, or "". A list's
// members come before the record around them.
func (r *role) findUsual(h *header) string {
	for _, names := range [][]string{h.member, h.loose} {
		for _, usual := range r.usual {
			if at := slices.Index(names, usual); at >= 0 {
				return h.names[at]
			}
		}
	}
	return ""
}

// guess returns the name of the one column that could play the role, or "" if none could.
func (r *role) guess(h *header) (string, error) {
	var found []string
	for i, name := range h.names {
		if slices.Contains(r.plausible, h.loose[i]) || slices.Contains(r.plausible, h.member[i]) {
			found = append(found, name)
		}
	}
	if len(found) > 1 {
		return "", fmt.Errorf("the %s could be any of %s: choose with %s", r.name, quoteAll(found), r.flag)
	}
	return strings.Join(found, ""), nil
}

// missing explains that a row has no column for the role.
func (r *role) missing(expression string, h *header) error {
	if expression == "" {
		return fmt.Errorf("no %s among the fields %s: name it with %s", r.name, quoteAll(h.names), r.flag)
	}
	return fmt.Errorf("no %s: %s is not among the fields %s; check %s", r.name, quote(expression), quoteAll(h.names), r.flag)
}
