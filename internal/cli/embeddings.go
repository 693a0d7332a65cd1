package cli

import (
	"encoding/csv"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model/lowrank"
)

func (a *app) embeddingsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "embeddings MODEL",
		Short: "Export the groups and type embeddings of a lowrank model",
		Long: `Print a CSV row for each type: its group, its weight, and its share in each group.
The shares sum to 1, and are the type's embedding. Groups are numbered from 0, in no
order. With --json, the offspring between groups are printed too.`,
		Example: `  nextwhen embeddings pages.model > pages.csv`,
		Args:    cobra.MatchAll(needs("MODEL"), cobra.ExactArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			snapshot, err := a.openModel(args[0])
			if err != nil {
				return err
			}
			m, ok := snapshot.Model.(*lowrank.Model)
			if !ok {
				return fmt.Errorf("this model's family is %s, which has no groups: train one with --family %s", snapshot.Model.Family(), lowrank.Family)
			}
			embeddings := m.Embeddings()
			return a.report(embeddings, func() error { return csv.NewWriter(a.stdout).WriteAll(embeddingRows(embeddings)) })
		},
	}
	a.offerJSON(cmd)
	return cmd
}

func embeddingRows(embeddings *lowrank.Embeddings) [][]string {
	rows := [][]string{{"type", "group", "weight"}}
	for group := range embeddings.Offspring {
		rows[0] = append(rows[0], fmt.Sprint("share_", group))
	}
	for _, e := range embeddings.Types {
		row := []string{display.Cell(e.Type), strconv.Itoa(e.Group)}
		for _, x := range append([]float64{e.Weight}, e.Shares...) {
			row = append(row, strconv.FormatFloat(x, 'g', 5, 64))
		}
		rows = append(rows, row)
	}
	return rows
}
