package families

import (
	"errors"
	"fmt"
)

// CheckTriggers returns an error unless the snapshot can say what set off an event.
func (s *Snapshot) CheckTriggers() error {
	switch {
	case s.Triggers != nil:
		return nil
	case s.Model.Graph() == nil:
		return fmt.Errorf("the model is of the %s family, which has no triggers: train one with --family attention or lowrank", s.Model.Family())
	}
	return errors.New("the model was trained by a release that found no triggers: train it again")
}
