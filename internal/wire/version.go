package wire

import "errors"

// ErrTooNew is data that a later release wrote.
var ErrTooNew = errors.New("a newer nextwhen wrote this: upgrade")

// IsLater reports whether a version byte is that of a later format. Text that someone else stored starts with a larger one.
func IsLater(version, newest byte) bool { return version > newest && version < ' ' }
