package ingest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
)

// inOrder shows a file's events in time order, without their dates' constant parts, and returns what was said of them.
func inOrder(t testing.TB, files *ingest.Files) (events, said string) {
	t.Helper()
	var shown []string
	summary, err := files.InTimeOrder(t.Context(), func(e ingest.Event, _ ingest.Position) error {
		shown = append(shown, show(e))
		return nil
	})
	if err != nil {
		return "error: " + err.Error(), ""
	}
	return strings.NewReplacer("T00:00:00Z", "", ":00Z", "").Replace(strings.Join(shown, "; ")), fmt.Sprint(summary.Skipped, summary.Notes)
}

// export is a file with its options, the events or the error that it gives, and a part of what is said of it.
type export struct {
	name, content string
	options       ingest.Options
	want, said    string
}

func checkExports(t *testing.T, exports []export) {
	t.Helper()
	for _, c := range exports {
		t.Run(c.name, func(t *testing.T) {
			files := stdin(c.content)
			files.Options = c.options
			got, said := inOrder(t, files)
			if expect(t, got, c.want); !strings.Contains(said, c.said) {
				t.Errorf("%q is missing from %s", c.said, said)
			}
		})
	}
}

func fields(f ingest.Fields) ingest.Options { return ingest.Options{Fields: f} }

func rows(n int, row func(i int) string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(row(i) + "\n")
	}
	return all.String()
}

func TestAColumnHasOneRole(t *testing.T) {
	for _, c := range []struct {
		export
		events int
	}{
		{export{content: "ts,user,event_id\n1,n,E7\n1,n,E7\n1,n,E8", options: fields(ingest.Fields{Type: "event_id"})}, 3},
		{export{content: "time,id,type\n1,4,a\n1,4,a\n2,4,a", options: fields(ingest.Fields{User: "id"})}, 3},
		{export{content: "time,user,type,id\n1,u,a,shoe\n1,u,a,shoe\n2,u,a,shoe\n3,u,a,hat", said: `"id" recur`}, 4},
		{export{content: "time,user,type,EventId\n" + rows(40, func(i int) string { return fmt.Sprintf("%d,n%[1]d,t%d,E%[2]d", i/2, i/2%5) }), said: `"EventId" recur`}, 40},
		{export{content: "time,user,type,event_id\n1,u,a,1\n1,u,a,1\n2,u,a,2\n3,v,a,1", said: "repeat:1"}, 3},
	} {
		files := stdin(c.content)
		files.Options = c.options
		histories, summary := readLog(t, files)
		if got, said := strings.Count(fmt.Sprint(histories), "@"), fmt.Sprint(summary.Skipped, summary.Notes); got != c.events || !strings.Contains(said, c.said) {
			t.Errorf("%.40q gave %d events, and said %s", c.content, got, said)
		}
	}
}

func TestGuessesAreCheckedAgainstValues(t *testing.T) {
	const workers = "1,ann,open,1\n1,bob,close,2\n2,bob,open,3\n2,ann,close,4\n3,ann,open,5\n3,bob,close,6"
	const byCase = "1 open 1; 1 close 2; 2 open 3; 2 close 4; 3 open 5; 3 close 6"
	checkExports(t, []export{
		{name: "constant type", content: "user,event_type,activity,time\nu,raw,a,1\nu,raw,b,2", want: "u a 1; u b 2", said: `"event_type" is always "raw"`},
		{name: "constant type in JSON", content: `{"user":"u","type":"track","action":"a","time":1}` + "\n" + `{"user":"u","type":"track","action":"b","time":2}`, want: "u a 1; u b 2"},
		{name: "constant type with no usual rival", content: "user,type,what,time\nu,event,a,1\nu,event,b,2", want: `error: could be any of "what", "type"`},
		{name: "one true type", content: "user_id,event,type,time\n" + rows(4, func(i int) string { return fmt.Sprintf("u,purchase,k%d,1", i) }), want: strings.Repeat("; u purchase 1", 4)[2:]},
		{name: "constant type keeps the stage", content: "case_id,activity,event_type,lifecycle,time\nc,a,raw,start,1\nc,b,raw,complete,2", want: "c a:start 1; c b 2"},
		{name: "type that varies late", content: "user,event_type,activity,time\n" + rows(3000, func(i int) string { return fmt.Sprintf("u,k%d,a%d,1", i/2500, i%2) }), want: "error: :2502: the type could be any of"},

		{name: "workers", content: "CaseID,user_id,task,time\n" + workers, want: byCase, said: `each "CaseID" is a user`},
		{name: "workers on tickets", content: "ticket_no,user,task,time\n" + workers, want: `error: the user could be any of "user", "ticket_no"`},
		{name: "customers with cases of their own", content: "case,user,task,time\n1,ann,open,1\n1,ann,close,2\n2,ann,open,3", want: "ann open 1; ann close 2; ann open 3"},
		{name: "named workers", content: "case,user,task,time\n1,ann,open,1\n1,bob,close,2", options: fields(ingest.Fields{User: "user"}), want: "ann open 1; bob close 2"},

		{name: "stage", content: "case,activity,time,status\nc,fix,1,Started\nc,fix,2,Completed", want: "c fix:started 1; c fix 2", said: "--stage-field none"},
		{name: "stage named as a type", content: "case,activity,time,event_type\nc,fix,1,start\nc,fix,2,complete", want: "c fix:start 1; c fix 2"},
		{name: "status that is no stage", content: "case,activity,time,status\nc,fix,1,open\nc,fix,2,complete", want: "c fix 1; c fix 2"},
		{name: "stage turned off", content: "case,activity,time,lifecycle\nc,fix,1,start", options: fields(ingest.Fields{Stage: "none"}), want: "c fix 1"},
		{name: "stage beside a named type", content: "user,step,time,state\nc,fix,1,start\nc,fix,2,end", options: fields(ingest.Fields{Type: "step"}), want: "c fix 1; c fix 2", said: "give --stage-field"},

		{name: "clock beside a date", content: "user,type,Date,Time\nu,a,31/01/2027,11:59 PM\nu,b,01/02/2027,12:01 AM", want: "u a 2027-01-31T23:59; u b 2027-02-01T00:01"},
		{name: "clock without its zeros", content: "user,type,date,time\nu,a,20270131,235900\nu,b,20270201,100", want: "u a 2027-01-31T23:59; u b 2027-02-01T00:01"},
		{name: "clock of four digits", content: "user,type,day,time\nu,a,2027-01-31,0905", want: "u a 2027-01-31T09:05"},
		{name: "a system log's date and clock", content: "Date,Time,host,event\n270131,203600,h,a", want: "h a 2027-01-31T20:36"},
		{name: "date beside a clock", content: "user,type,order_date,order_time\nu,a,2027-01-31 00:00:00,10:15:00", want: "u a 2027-01-31T10:15"},
		{name: "two plausible halves", content: "user,type,start_date,start_time\nu,a,2027-01-31,10:15", want: "u a 2027-01-31T10:15"},
		{name: "a count beside a date", content: "user,type,date,time\nu,a,2027-01-31,7\nu,a,2027-01-31,93", want: `error: the time could be any of "date", "date+time", "time"`},
		{name: "a whole time beside a date", content: "user,type,date,time\nu,a,2027-01-30,2027-01-31 10:15", want: "u a 2027-01-31T10:15"},

		{name: "year first or last", content: "user,type,time\nu,a,27.01.15\nu,a,27.01.16", want: "error: --date-order ymd"},
		{name: "year first", content: "user,type,time\nu,a,27-01-15 10:00", options: ingest.Options{DateOrder: ingest.YearFirst}, want: "u a 2027-01-15T10:00"},
		{name: "year last, as days vary more", content: "user,type,time\nu,a,15/01/27\nu,a,16/01/27", want: "u a 2027-01-15; u a 2027-01-16"},
		{name: "year that can only be first", content: "user,type,time\nu,a,99/01/15", want: "error: --date-order ymd"},
		{name: "six digits", content: "user,type,time\nu,a,270115\nu,a,270116\nu,a,270201", want: "error: --time-format %y%m%d"},
	})
}

func TestPlaceholderIDsLinkNobody(t *testing.T) {
	for _, id := range []string{"00000000-0000-0000-0000-000000000000", "[object Object]", "Anonymous", "unknown"} {
		checkExports(t, []export{{
			name: id, content: fmt.Sprintf("user_id,anonymous_id,event,ts\n,%s,a,1\nann,%[1]s,b,2\n%[1]s,phone,c,3", id),
			want: "ann b 2; phone c 3 <phone", said: "placeholder:1",
		}})
	}
	files := stdin("user_id,anonymous_id,event,ts\n,kiosk,a,1\n" + rows(12, func(i int) string { return fmt.Sprintf("u%d,kiosk,b,2", i) }))
	if got, said := inOrder(t, files); strings.Contains(got, "kiosk") || !strings.Contains(said, `"kiosk" comes with over 9 users`) {
		t.Errorf("got %s, and %s", got, said)
	}
}

func TestPurchaseLogs(t *testing.T) {
	const invoices = `InvoiceNo,StockCode,Quantity,InvoiceDate,UnitPrice,CustomerID,Country
7,D,-1,2027-01-31 08:26,1.00,5.0,Peru
7,A,6,2027-01-31 08:26,2.55,5.0,Peru
8,A,1,2027-01-31 08:26,2.55,5.0,Peru
7,B,2,2027-01-31 08:27,0.10,5.0,Peru
C9,A,-2,2027-02-01 09:00,2.55,5.0,Peru`
	withID := naming(t, "amount")
	withID.Fields.ID = "order_id"
	checkExports(t, []export{
		{name: "two columns", content: "client_id,date\n1,2027-01-31\n1,2027-01-31", want: "1 purchase 2027-01-31; 1 purchase 2027-01-31", said: "--default-type"},
		{name: "named type", content: "user,time,page\nu,1,home", options: ingest.Options{DefaultType: "visit"}, want: "u visit 1"},
		{
			name: "invoices", content: invoices, options: naming(t, "Quantity*UnitPrice", "Quantity", "Country"), said: "order line:2",
			want: "5 purchase 2027-01-31T08:26 Quantity*UnitPrice$14.5 Quantity=7 Country:Peru; 5 purchase 2027-01-31T08:26 Quantity*UnitPrice$2.55 Quantity=1 Country:Peru; " +
				"5 refund 2027-02-01T09:00 Quantity*UnitPrice$-5.1 Quantity=-2 Country:Peru",
		},
		{name: "nothing unnamed is kept", content: invoices, want: "5 purchase 2027-01-31T08:26; 5 purchase 2027-01-31T08:26; 5 refund 2027-02-01T09:00"},
		{
			name: "several dates and names", options: naming(t, "Sales"), want: "c1 purchase 2027-01-13 Sales$1300.5",
			content: "Row ID,Order ID,Order Date,Ship Date,Customer ID,Segment,Sales\n1,o1,1/13/2027,1/15/2027,c1,Home,\"$1,300.00\"\n2,o1,1/13/2027,1/16/2027,c1,Work,$0.50",
		},
		{name: "order as id", content: "order_id,customer_id,date,sku,amount\n1,c,2027-01-31,A,2\n1,c,2027-01-31,B,2\n1,c,2027-01-31,B,2", options: withID, want: "c purchase 2027-01-31 amount$4", said: "repeat:1"},
		{name: "orders in a typed log", content: "user,type,time,basket\nu,buy,1,7\nu,pay,1,7\nu,buy,2,7", options: fields(ingest.Fields{Order: "basket"}), want: "u buy 1; u pay 1"},
		{name: "a login on a later line", content: "user,type,time,basket,anonymous_id\nu,buy,1,7,\nu,buy,2,7,phone", options: fields(ingest.Fields{Order: "basket"}), want: "u buy 1; u  2 <phone"},
		{name: "JSON", content: `{"data":[{"customer_id":1,"order_date":"2027-01-31","total":"(3.00)"}]}`, options: naming(t, "total"), want: "1 refund 2027-01-31 total$-3"},
		{name: "a type under another name", content: "user,time,what\nu,1,open\nu,2,close", want: `error: name it with --type-field (perhaps "what"), or give --type-field none`},
		{name: "a type beside prices", content: "user,time,price,kind\nu,1,3,view\nu,2,3,cart", want: `error: (perhaps "kind"`},
		{name: "only a date of birth", content: "customer,birth_date\nc,1990-01-31", want: "error: no time among"},
	})
}

func TestOneMessageListsAllThatIsMissing(t *testing.T) {
	checkExports(t, []export{
		{
			name: "nested", content: `{"id":"1","payload":{"verb":"push","when":"2027-01-31T10:00:00Z"},"sender":{"login":"ann"}}`,
			want: `error: --user-field (perhaps "sender.login", "payload.verb"); and no type: name it with --type-field (perhaps "payload.verb", "sender.login"), ` +
				`or give --type-field none if all events are of one type; and no time: name it with --time-field (perhaps "payload.when")`,
		},
		{name: "mistyped", content: "user,type,time\nu,a,1", options: fields(ingest.Fields{User: "usr_", Time: "tme"}), want: `error: (perhaps "user"); and no time "tme": check --time-field (perhaps "time")`},
		{name: "attributes", content: "user,type,time,price,plan\nu,a,1,2,x", options: naming(t, "prize", "plans"), want: `error: --amount-field (perhaps "price"); and "plans" is not among them; check --attribute (perhaps "plan")`},
		{name: "nested attribute", content: `{"user":"u","type":"a","time":1,"props":{"plan":"x"}}`, options: naming(t, "", "plan"), want: `error: (perhaps "props.plan")`},
	})
}

func TestSpellingsOfTime(t *testing.T) {
	const want = "2027-01-31T10:15:06.25Z"
	for _, written := range []string{
		`[2027,1,31,10,15,6,250000000]`, `{"seconds":1801390506,"nanos":250000000}`, `{"$date":{"$numberLong":"1801390506250"}}`,
		`"2027-01-31-10.15.06.250000"`, `"20270131-10:15:06:250"`, `"270131 101506.25"`, `"Sun Jan 31 11:15:06.25 +0100 2027"`, `"Jan 31 10:15:06.25 2027"`,
	} {
		expect(t, outcome(t, newDecoder(t, ingest.Options{}), value(`{"user":"u","type":"a","time":`+written+`}`)), "u a "+want)
	}
	paris := zone(t, "Europe/Paris")
	expect(t, parsed("Sun Jan 31 11:15:06 CET 2027", ingest.Options{TimeZone: paris}), "2027-01-31T10:15:06Z")
	for _, c := range [][3]string{
		{"%d|%m|%Y %Hh%M", "31|01|2027 11h15", "2027-01-31T10:15:00Z"},
		{"%Y-%j %H%z", "2027-031 05-0500", "2027-01-31T10:00:00Z"},
		{"%d|%m|%Y %H %Z", "31|01|2027 05 EST", "error: --time-zone"},
		{"%b %e %H:%M:%S", "Feb 29 01:00:00", "2000-02-29T00:00:00Z"},
		{"%d|%m|%Y", "2027-01-31T10:15:00Z", "2027-01-31T10:15:00Z"},
		{"%d|%m|%Y", "1801390506", "error: does not fit --time-format"},
		{"", "31|01|2027", "error: --time-format"},
	} {
		expect(t, parsed(c[1], ingest.Options{TimeFormat: c[0], TimeZone: paris}), c[2])
	}
	if _, err := ingest.NewDecoder(ingest.Options{TimeFormat: "yyyy-MM-dd"}); err == nil || !strings.Contains(err.Error(), "strftime") {
		t.Errorf("got %v", err)
	}
}

func TestTheOrderOfRowsTellsARepeatedHour(t *testing.T) {
	for name, day := range map[string]string{"Europe/Berlin": "2027-10-31 02", "America/New_York": "2027-11-07 01"} {
		for _, order := range []string{"a,50 b,10 c,20", "c,20 b,10 a,50"} {
			content := "user,type,time\n"
			lines := strings.Fields(strings.ReplaceAll(order, ",", ","+strings.ReplaceAll(day, " ", "T")+":"))
			if order[0] == 'a' {
				lines = append([]string{"x,2027-01-01"}, append(lines, "y,2027-12-01")...)
			} else {
				lines = append([]string{"y,2027-12-01"}, append(lines, "x,2027-01-01")...)
			}
			files := stdin(content + "u," + strings.Join(lines, "\nu,"))
			files.Options.TimeZone = zone(t, name)
			var got []string
			var first time.Time
			if _, err := files.InTimeOrder(t.Context(), func(e ingest.Event, _ ingest.Position) error {
				if e.Type == "a" {
					first = e.Time.UTC()
				} else if e.Type < "x" {
					got = append(got, fmt.Sprint(e.Type, " ", e.Time.UTC().Sub(first)))
				}
				return nil
			}); err != nil {
				t.Fatal(err)
			}
			expect(t, strings.Join(got, "; "), "b 20m0s; c 30m0s")
		}
	}
}

func TestLookAlikeUsersArePointedOut(t *testing.T) {
	for pair, alike := range map[string]bool{"ren\u00e9 rene\u0301": true, "Ann@shop.example ann@shop.example": true, "u7 u7\u200b": true, "aB Ab": false} {
		log, _, err := stdin("user,type,time\n"+strings.Replace(pair, " ", ",a,1\n", 1)+",a,2").Log(t.Context(), event.NewTypes())
		if err != nil || strings.Contains(fmt.Sprint(ingest.Doubts(log)), "look alike") != alike {
			t.Errorf("%+q: %v, %v", pair, ingest.Doubts(log), err)
		}
	}
}
