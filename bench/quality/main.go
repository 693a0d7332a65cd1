// Command quality trains and scores the default model on public data sets, through
// the command line, and prints the means over three seeds as a Markdown table.
//
//	go build ./cmd/nextwhen && go run ./bench/quality ./nextwhen DATA [SET...]
//
// DATA has a folder for each set, with train.csv.gz, dev.csv.gz and test.csv.gz, or
// with events.csv.gz alone. A set with a graph.csv of cause,effect rows has its graph scored.
package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

const seeds = 3

// set names a folder, and the resolution of its times, which every model compared on it is given.
type set struct{ name, tick string }

var sets = []set{
	{"taxi", "277778ns"}, {"taobao", "100us"}, {"stackoverflow", "122us"},
	{"helpdesk", "1s"}, {"bpi2012_w", "1s"}, {"sepsis", "1s"},
	{"planted12", "1us"}, {"alarm_18v", "1s"}, {"alarm_24v", "1s"},
}

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: quality NEXTWHEN DATA [SET...]")
	}
	scratch, err := os.MkdirTemp("", "quality")
	if err == nil {
		err = runner{binary: os.Args[1], model: filepath.Join(scratch, "model")}.table(os.Args[2], os.Args[3:])
		os.RemoveAll(scratch)
	}
	if err != nil {
		log.Fatal(err)
	}
}

type runner struct{ binary, model string }

// figures holds each column's value at each seed.
type figures map[string][]float64

var columns = []string{"Log-likelihood", "Accuracy", "Markov log-likelihood", "Markov accuracy", "Graph F1", "CPU-seconds"}

func (r runner) table(data string, only []string) error {
	row := func(first string, cell func(column string) string) {
		fmt.Print("| ", first)
		for _, column := range columns {
			fmt.Print(" | ", cell(column))
		}
		fmt.Println(" |")
	}
	row("Set", func(column string) string { return column })
	row("---", func(string) string { return "---" })
	for _, s := range sets {
		if len(only) > 0 && !slices.Contains(only, s.name) {
			continue
		}
		found := figures{}
		for seed := 1; seed <= seeds; seed++ {
			if err := r.measure(found, filepath.Join(data, s.name), s.tick, seed); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
		row(s.name, func(column string) string { return summary(found[column]) })
	}
	return nil
}

// summary gives the mean and half the range.
func summary(values []float64) string {
	if len(values) == 0 {
		return ""
	}
	mean := 0.0
	for _, v := range values {
		mean += v / float64(len(values))
	}
	return fmt.Sprintf("%.4f ± %.4f", mean, (slices.Max(values)-slices.Min(values))/2)
}

func (r runner) measure(found figures, folder, tick string, seed int) error {
	add := func(column string, value float64) { found[column] = append(found[column], value) }
	file := func(name string) string { return filepath.Join(folder, name) }
	observation := []string{"--tick", tick, "--observed-until", "none"}

	input, split := []string{file("events.csv.gz")}, exists(file("train.csv.gz"))
	if split {
		input = []string{file("train.csv.gz"), "--dev", file("dev.csv.gz")}
	}
	_, cpu, err := r.run([]string{"train", "-o", r.model, "--seed", strconv.Itoa(seed)}, input, observation)
	if err != nil {
		return err
	}
	add("CPU-seconds", cpu)

	if split {
		type scores struct {
			LogLikelihood float64 `json:"log_likelihood"`
			Accuracy      float64
		}
		var result struct {
			scores
			Baselines struct{ Markov scores }
		}
		out, _, err := r.run([]string{"evaluate", r.model, file("test.csv.gz"), "--json"}, observation)
		if err == nil {
			err = json.Unmarshal(out, &result)
		}
		if err != nil {
			return err
		}
		add("Log-likelihood", result.LogLikelihood)
		add("Accuracy", result.Accuracy)
		add("Markov log-likelihood", result.Baselines.Markov.LogLikelihood)
		add("Markov accuracy", result.Baselines.Markov.Accuracy)
	}
	if exists(file("graph.csv")) {
		f1, err := r.graphF1(file("graph.csv"))
		add("Graph F1", f1)
		return err
	}
	return nil
}

// graphF1 scores the served mask against the true edges, self-edges aside.
func (r runner) graphF1(truthFile string) (float64, error) {
	truthCSV, err := os.ReadFile(truthFile)
	if err != nil {
		return 0, err
	}
	servedCSV, _, err := r.run([]string{"theta", "--model", r.model, "--format", "csv"})
	if err != nil {
		return 0, err
	}
	votes, named := map[[2]string]int{}, 0
	for _, text := range [][]byte{truthCSV, servedCSV} {
		rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
		if err != nil {
			return 0, err
		}
		active := slices.Index(rows[0], "active")
		for _, row := range rows[1:] {
			if row[0] != row[1] && (active < 0 || row[active] == "true") {
				votes[[2]string(row)]++
				named++
			}
		}
	}
	return 2 * float64(named-len(votes)) / float64(named), nil
}

// run returns a command's output and its CPU-seconds.
func (r runner) run(args ...[]string) ([]byte, float64, error) {
	var messages bytes.Buffer
	command := exec.Command(r.binary, slices.Concat(args...)...)
	command.Stderr = &messages
	out, err := command.Output()
	if err != nil {
		return nil, 0, fmt.Errorf("%w: %s", err, &messages)
	}
	return out, (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds(), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
