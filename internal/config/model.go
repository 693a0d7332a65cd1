package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/model/families"
)

// Model chooses and shapes what is fitted, by train and by the learner alike.
type Model struct {
	Options families.Options
	Seed    uint64
	// Adjacency is the file that check reads into Options.
	Adjacency string
}

func (m *Model) declare() []Setting {
	return slices.Concat([]Setting{
		key("model.family", &m.Options.Family, families.Auto, "The kind of model: "+strings.Join(families.Names(), ", ")+".").flag("family"),
		key("model.seed", &m.Seed, 1, "The same seed and data give the same model.").flag("seed"),
	}, m.declareNeural(), m.declareLowRank())
}

func (m *Model) check() error {
	if !slices.Contains(families.Names(), m.Options.Family) {
		return fmt.Errorf("model.family is %q: choose from %s", m.Options.Family, strings.Join(families.Names(), ", "))
	}
	return errors.Join(m.checkNeural(), m.checkLowRank())
}
