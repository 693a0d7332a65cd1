//go:build !linux

package service

// RelaxTimers does nothing here: only Linux has such a setting.
func RelaxTimers() {}
