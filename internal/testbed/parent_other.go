//go:build unix && !linux

package testbed

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
