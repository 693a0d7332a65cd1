// Package soak checks that a long run leaves memory, goroutines and Redis's size flat:
//
//	TEST_REAL_SERVERS=1 go test ./bench/soak -v -timeout 1h -length 30m
package soak
