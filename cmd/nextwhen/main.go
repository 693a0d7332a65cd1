// Command nextwhen predicts each user's next event, and when it comes.
package main

import (
	_ "time/tzdata" // time zones by name, on machines that have no database of them

	"github.com/nextwhen/nextwhen/internal/cli"
)

func main() { cli.Main() }
