package families_test

import (
	"fmt"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

func TestAFileOfAnyFamilyRemembersItsAttributesAndAmount(t *testing.T) {
	builder := event.NewLogBuilder(event.NewTypes())
	attributes := event.Attributes{event.NewAmount("price", 5), event.NewNumber("age", 30), event.NewCategory("plan", "pro")}
	for i := range 200 {
		builder.Add(event.Event{User: fmt.Sprint(i % 20), Type: "a", Time: event.Time(i*i) * 1e9, Attributes: &attributes})
	}
	data := model.NewData(builder.Log(), model.Observation{Limits: event.DefaultLimits()})
	file, err := mustFit(t, model.Job{Lower: data, Upper: data, Workers: 1}, families.Options{Family: "markov"}).Encode()
	if err != nil {
		t.Fatal(err)
	}
	read, err := families.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	if s := read.Schema; s.Amount() != "price" || fmt.Sprint(s) != "[{age number []} {plan category [pro]} {price amount []}]" {
		t.Errorf("the file remembers %v", s)
	}
}
