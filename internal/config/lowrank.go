package config

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/lowrank"
)

func (m *Model) declareLowRank() []Setting {
	o := &m.Options.LowRank
	return []Setting{
		key("model.lowrank.rank", &o.Rank, 0, "The number of groups of the lowrank family; 0 chooses it on held-out data.").flag("rank"),
		key("model.lowrank.pure", &o.Pure, false, "Fit lowrank as published: without the term for repeats, and with time in seconds.").flag("pure"),
		key("model.lowrank.adjacency", &m.Adjacency, "",
			"A CSV file of cause,effect: the only pairs of types that may excite each other. It selects lowrank.").flag("adjacency"),
	}
}

func (m *Model) checkLowRank() (err error) {
	o, family := &m.Options.LowRank, m.Options.Family
	switch {
	case o.Rank < 0 || o.Rank > lowrank.MaxRank:
		return fmt.Errorf("model.lowrank.rank (--rank) must be from 0 to %d", lowrank.MaxRank)
	case family != families.Auto && family != lowrank.Family && (o.Rank > 0 || o.Pure || m.Adjacency != ""):
		return fmt.Errorf("model.lowrank (--rank, --pure, --adjacency) is not for the family %s", family)
	case m.Adjacency == "":
		return nil
	}
	if o.Adjacency, err = readAdjacency(m.Adjacency); err != nil {
		return fmt.Errorf("model.lowrank.adjacency (--adjacency): %w", err)
	}
	return nil
}

// readAdjacency takes the graphs that simulate and theta write: it skips edges that are not active.
func readAdjacency(path string) ([]lowrank.Link, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	table := csv.NewReader(unicode.UTF8BOM.NewDecoder().Reader(file))
	header, err := table.Read()
	cause, effect, active := slices.Index(header, "cause"), slices.Index(header, "effect"), slices.Index(header, "active")
	if err != nil || cause < 0 || effect < 0 {
		return nil, errors.New("the first line must name the columns cause and effect")
	}
	var links []lowrank.Link
	for len(links) <= lowrank.MaxLinks {
		switch row, err := table.Read(); {
		case errors.Is(err, io.EOF) && len(links) == 0:
			return nil, errors.New("it has no edges")
		case errors.Is(err, io.EOF):
			return links, nil
		case err != nil:
			return nil, err
		case active < 0 || !strings.EqualFold(row[active], "false"): // spreadsheets write FALSE, and pandas False
			links = append(links, lowrank.Link{Cause: typeInCell(row[cause]), Effect: typeInCell(row[effect])})
		}
	}
	return nil, fmt.Errorf("it has more than %d edges", lowrank.MaxLinks)
}

// typeInCell undoes display.Cell.
func typeInCell(cell string) string {
	if name, quoted := strings.CutPrefix(cell, "'"); quoted && display.Cell(name) == cell {
		return name
	}
	return cell
}
