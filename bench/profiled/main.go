// Command profiled is nextwhen under the CPU profiler: profiled PROFILE COMMAND…
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"

	"github.com/nextwhen/nextwhen/internal/cli"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: profiled PROFILE COMMAND…")
	}
	file, err := os.Create(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := cli.Run(ctx, os.Args[2:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	pprof.StopCPUProfile()
	os.Exit(status)
}
