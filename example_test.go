package nextwhen_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nextwhen/nextwhen"
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

// This reads a file of a simulated shop, fits a model, saves and loads it, and asks it about one shopper.
func Example() {
	ctx := context.Background()
	events, err := nextwhen.ReadFiles(ctx, "testdata/shop.csv.gz")
	if err != nil {
		log.Fatal(err)
	}
	trained, err := nextwhen.Train(ctx, events, nextwhen.Options{})
	if err != nil {
		log.Fatal(err)
	}

	file, err := trained.Encode() // for os.WriteFile; the commands read it too
	if err != nil {
		log.Fatal(err)
	}
	loaded, err := nextwhen.Decode(file)
	if err != nil {
		log.Fatal(err)
	}

	now := time.Date(2027, 1, 4, 0, 1, 0, 0, time.UTC)
	p, err := loaded.NewPredictor(model.DefaultQuery()).Predict([]event.Event{
		{Type: "add_to_cart", Time: event.FromTime(now.Add(-2 * time.Second))},
		{Type: "checkout", Time: event.FromTime(now)},
	}, event.FromTime(now))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("next:", p.Next[0].Type)
	fmt.Println("probably within ten seconds:", p.Wait.P50 < 10)

	for _, edge := range loaded.Edges() {
		if edge.Cause == "checkout" && edge.Effect == "payment" {
			fmt.Println("checkout predicts payment:", edge.Theta > 0.5)
		}
	}
	// Output:
	// next: payment
	// probably within ten seconds: true
	// checkout predicts payment: true
}

// Events need not come from a file. Here, each job ends exactly a minute after it starts.
func ExampleTrain() {
	builder, start := event.NewLogBuilder(event.NewTypes()), time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)
	for i := range 200 {
		job := fmt.Sprint("job-", i)
		builder.Add(event.Event{User: job, Type: "started", Time: event.FromTime(start)})
		builder.Add(event.Event{User: job, Type: "done", Time: event.FromTime(start.Add(time.Minute))})
	}
	m, err := nextwhen.Train(context.Background(), builder.Log(), nextwhen.Options{
		Model: families.Options{Family: "markov"}, Tick: time.Second, Complete: true,
	})
	if err != nil {
		log.Fatal(err)
	}

	started := event.Event{Type: "started", Time: event.FromTime(start)}
	p, err := m.NewPredictor(model.Query{Top: 1}).Predict([]event.Event{started}, started.Time)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s, with a chance of %.1f\n", p.Next[0].Type, p.Next[0].P)
	// Output: done, with a chance of 1.0
}

// This opens a model file, and asks about a user who has been silent for two seconds.
func ExampleDecode() {
	file, err := os.ReadFile("model/families/testdata/v1/poisson.model")
	if err != nil {
		log.Fatal(err)
	}
	m, err := nextwhen.Decode(file)
	if err != nil {
		log.Fatal(err)
	}
	last := event.Event{Type: "t1", Time: event.FromTime(time.Now())}
	p, err := m.NewPredictor(model.Query{Within: []float64{10}}).Predict([]event.Event{last}, last.Time+event.Time(2*time.Second))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f events a second, so a chance of %.2f within ten\n", p.Intensity, p.Within[0].P)
	// Output: 0.144 events a second, so a chance of 0.76 within ten
}
