package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/model"
)

// needs accepts at least the named arguments, and says which are missing.
func needs(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("%s needs %s", cmd.Name(), strings.Join(names, " "))
		}
		return nil
	}
}

// durationFlag adds a flag that reads durations as the settings do.
func durationFlag(cmd *cobra.Command, field *time.Duration, name, doc string) {
	cmd.Flags().Func(name, doc, func(text string) (err error) {
		*field, err = config.ParseDuration(text)
		return err
	})
}

// checkPaths refuses, before any long work, an output that cannot be written or
// would replace an input. output may be empty.
func checkPaths(output string, inputs []string) error {
	if first := slices.Index(inputs, "-"); first >= 0 && slices.Contains(inputs[first+1:], "-") {
		return usagef("standard input (-) can be read only once")
	}
	if output == "" || output == "-" {
		return nil
	}
	existing, err := os.Stat(output)
	if err != nil {
		if _, err := os.Stat(filepath.Dir(output)); err != nil {
			return fmt.Errorf("write %s: %w", output, withoutPath(err))
		}
		return nil
	}
	if existing.IsDir() {
		return usagef("%s is a directory: name a file to write", output)
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, existing) {
			return usagef("%s is an input: name another file to write", output)
		}
	}
	return nil
}

// checkCalendar refuses events whose times are of another kind than the model's.
// A dated model reads the hour and weekday, and an undated one may count in any unit.
func checkCalendar(m model.Model, undated bool) error {
	if learned := m.Domain().Undated; learned != undated {
		return fmt.Errorf("the model learned from %s, but these events have %s: read both with the same time flags, or train on events like these",
			event.TimeKind(learned), event.TimeKind(undated))
	}
	return nil
}
