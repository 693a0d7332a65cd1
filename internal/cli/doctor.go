package cli

import "github.com/spf13/cobra"

func (a *app) inputCommands() []*cobra.Command { return nil }
