package cli

import "github.com/spf13/cobra"

func (a *app) simulationCommands() []*cobra.Command { return nil }
