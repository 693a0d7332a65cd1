package cli

import "github.com/spf13/cobra"

func (a *app) learnerCommands() []*cobra.Command { return nil }
