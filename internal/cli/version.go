package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/nextwhen/nextwhen/model/families"
)

// release is set by scripts/build.
var release string

// buildVersion returns the release, or else the tag or commit that Go stamped on the binary.
func buildVersion() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			v := struct {
				Version     string `json:"version"`
				Go          string `json:"go"`
				Platform    string `json:"platform"`
				ModelFormat int    `json:"model_format"`
			}{buildVersion(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, families.FileVersion}
			return a.report(v, func() error {
				_, err := fmt.Fprintf(a.stdout, "nextwhen %s, %s, %s, model format %d\n", v.Version, v.Go, v.Platform, v.ModelFormat)
				return err
			})
		},
	}
	a.offerJSON(cmd)
	return cmd
}
