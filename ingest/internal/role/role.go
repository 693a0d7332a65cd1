// Package role knows the parts of an event, and the names under which each is found without a flag.
package role

import (
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/field"
)

// Role is a part of an event.
type Role int

// The roles. Those up to Time are needed.
const (
	User Role = iota
	Type
	Time
	ID
	Anonymous
	Stage
	Order
	Count
)

// Names are loose, as field.Loosen gives them.
var roles = [Count]struct {
	name, flag string
	// usual names are in order of preference.
	usual []string
	// plausible names count only when guessing, if there is no usual name and just one of them.
	plausible []string
}{
	User: {
		name: "user", flag: "--user-field",
		usual: strings.Fields("userid user caseconceptname caseid case distinctid"),
		plausible: strings.Fields(`uid username customer customerid clientid account accountid memberid visitor visitorid
			device deviceid session sessionid usersession ticket ticketid patient patientid orderid traceid
			entity entityid subject subjectid playerid sequenceid seqid seqidx host`),
	},
	Type: {
		name: "type", flag: "--type-field",
		usual:     strings.Fields("eventtype eventname activity conceptname event type activityname activityid ocelactivity"),
		plausible: strings.Fields("action actiontype behavior behaviortype behaviour typeevent alarm alarmid alarmtype alertname mark task"),
	},
	Time: {
		name: "time", flag: "--time-field",
		usual: strings.Fields("eventtime eventtimestamp timetimestamp timestamp time completetimestamp ts datetime @timestamp occurredat oceltimestamp"),
		plausible: strings.Fields(`date eventdate createdat created t timestampms timems tstamp unixtime epoch
			starttime starttimestamp startdate endtime endtimestamp enddate completetime timesincestart`),
	},
	ID:        {name: "event id", flag: "--id-field", usual: strings.Fields("messageid insertid eventid uuid id")},
	Anonymous: {name: "anonymous id", flag: "--anonymous-field", usual: []string{"anonymousid"}},
	Stage:     {name: "stage", flag: "--stage-field"},
	Order:     {name: "order", flag: "--order-field"},
}

// Loose names of the columns of purchase logs and process logs.
var (
	Customers = strings.Fields(`customer customerid customerno customernumber customerkey customeruniqueid custid clientid buyer buyerid
		memberid householdid householdkey shopperid`)
	Orders = strings.Fields(`invoiceno invoice invoiceid invoicenumber orderid orderno ordernumber ordernum order ordercode salesorderid salesordernumber
		transactionid transactionno transactionnumber txnid receiptid receiptno receipt billno basketid purchaseid`)
	Quantities = strings.Fields("quantity qty quantityordered orderquantity orderqty units itemquantity")
	Prices     = strings.Fields("unitprice price priceeach itemprice productprice priceperunit")
	Totals     = strings.Fields("amount total totalamount totalprice linetotal ordertotal sales salesamount salesvalue revenue spend spent dollarvalue")
	Cases      = strings.Fields("caseconceptname caseid case casenumber casekey processinstanceid")
)

func (r Role) String() string { return roles[r].name }

// Flag returns the flag that names the role's field.
func (r Role) Flag() string { return roles[r].flag }

// IsUsual reports whether a name is one of the role's usual ones.
func (r Role) IsUsual(name string) bool { return slices.Contains(roles[r].usual, field.Loosen(name)) }

// Usual returns the columns that have a usual name for the role, best first.
func (r Role) Usual(h *field.Header) []string { return h.Named(roles[r].usual) }

// Plausible returns the columns that have a plausible name for the role, in the header's order.
func (r Role) Plausible(h *field.Header) []string {
	found := h.Named(roles[r].plausible)
	slices.SortFunc(found, func(a, b string) int { return h.Column(a) - h.Column(b) })
	return found
}
