// Command nextwhen predicts each user's next event, and when it comes.
package main

import "github.com/nextwhen/nextwhen/internal/cli"

func main() { cli.Main() }
