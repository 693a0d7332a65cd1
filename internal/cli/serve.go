package cli

import "github.com/spf13/cobra"

func (a *app) serviceCommands() []*cobra.Command { return nil }
