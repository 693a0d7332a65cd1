package manual_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nextwhen/nextwhen/internal/cli"
	"github.com/nextwhen/nextwhen/internal/config"
)

// find returns the command that args name, and the rest of them. It knows all their flags.
func find(args []string) (*cobra.Command, []string, error) {
	tree := cli.Commands()
	tree.InitDefaultCompletionCmd()
	cmd, rest, err := tree.Find(args)
	if err != nil {
		return nil, nil, err
	}
	cmd.InitDefaultHelpFlag()
	for _, arg := range rest {
		if name, isFlag := strings.CutPrefix(arg, "--"); isFlag && cmd.Flag(strings.Split(name, "=")[0]) == nil {
			return nil, nil, fmt.Errorf("%s has no flag %s", cmd.CommandPath(), arg)
		}
	}
	if cmd.HasSubCommands() && len(rest) > 0 && !strings.HasPrefix(rest[0], "-") {
		return nil, nil, fmt.Errorf("%s has no command %s", cmd.CommandPath(), rest[0])
	}
	return cmd, rest, nil
}

// accept does all that comes before running a command.
func accept(args []string) error {
	cmd, rest, err := find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil || cmd.Flags().Changed("help") {
		return err
	}
	return errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

// ourPath matches a word that names something in the repository.
var ourPath = regexp.MustCompile(`^(\./)?(\.ci|bench|cmd|deploy|internal|model|online|scripts|store|stream)/[\w./-]*$`)

func TestEveryCommandInABlockIsWellFormed(t *testing.T) {
	checked := 0
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			for _, l := range b.commands() {
				for _, words := range programs(l.text) {
					if words[0] == "nextwhen" {
						checked++
						if err := accept(words[1:]); err != nil {
							t.Errorf("%s: %v", l.place, err)
						}
					}
					for _, w := range words {
						if _, err := os.Stat(filepath.Join(root, strings.TrimSuffix(w, "..."))); ourPath.MatchString(w) && err != nil {
							t.Errorf("%s: %v", l.place, err)
						}
					}
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no command was found")
	}
}

func TestEveryCommandAndVariableInProseExists(t *testing.T) {
	command, variable := regexp.MustCompile("`nextwhen ([^`]+)`"), regexp.MustCompile(`NEXTWHEN_[A-Z_]*[A-Z]\b`)
	known := []string{config.FileEnv}
	for _, s := range config.Settings() {
		known = append(known, s.Env())
	}
	for _, p := range pages(t) {
		for _, l := range p.prose {
			for _, found := range command.FindAllStringSubmatch(l.text, -1) {
				if _, _, err := find(programs(found[1])[0]); err != nil {
					t.Errorf("%s: %v", l.place, err)
				}
			}
			for _, name := range variable.FindAllString(l.text, -1) {
				if !slices.Contains(known, name) {
					t.Errorf("%s: there is no %s", l.place, name)
				}
			}
		}
	}
}

func (b block) text() (text string) {
	for _, l := range b.lines {
		text += l.text + "\n"
	}
	return text
}

// The tests of deploy render the blocks that are Helm's values.
func (b block) holdsSettings() bool {
	return b.language == "yaml" && !b.notRun && b.lines[0].text != "# values.yaml"
}

func TestEveryYAMLBlockLoadsAsSettings(t *testing.T) {
	file := filepath.Join(t.TempDir(), config.DefaultFile)
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			if !b.holdsSettings() {
				continue
			}
			check(t, os.WriteFile(file, []byte(b.text()), 0o600))
			// The files of passwords and certificates are the reader's.
			if _, err := config.Load(file, new(pflag.FlagSet)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: %v", b.lines[0].place, err)
			}
		}
	}
}
