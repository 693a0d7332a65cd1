package model_test

import (
	"fmt"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

func TestASchemaTellsKindsAndNamesOnlySharedCategories(t *testing.T) {
	builder := event.NewLogBuilder(event.NewTypes())
	for user := range 40 {
		for at := range 20 {
			age, size := event.NewNumber("age", 30), event.NewCategory("size", "XL")
			if user == 0 {
				age = event.NewCategory("age", "unknown")
			} else if user%2 == 0 {
				size = event.NewNumber("size", 42)
			}
			attributes := event.Attributes{event.NewAmount("price", 5), age, size, event.NewCategory("mail", fmt.Sprint(user, "@x"))}
			builder.Add(event.Event{User: fmt.Sprint(user), Type: "a", Time: event.Time(at), Attributes: &attributes})
		}
	}
	schema := model.FitSchema(model.NewData(builder.Log(), model.Observation{Limits: event.DefaultLimits()}))
	if got := fmt.Sprint(schema); got != "[{age number []} {mail category []} {price amount []} {size category [42 XL]}]" {
		t.Fatalf("the schema is %s", got)
	}
	for want, a := range []event.Attribute{event.NewNumber("size", 42), event.NewCategory("size", "XL"), event.NewCategory("size", "S")} {
		if got, ok := schema[3].Category(a); got != want || !ok {
			t.Errorf("%s is at %d", a.Text(), got)
		}
	}
}
