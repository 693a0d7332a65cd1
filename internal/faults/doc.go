// Package faults is the fault suite: three processors on real Apache Kafka and
// Redis, a seeded series of failures, and a checker that compares what they leave
// with a single-threaded replay. It has only tests.
//
//	TEST_REAL_SERVERS=1 go test ./internal/faults -v
//	TEST_REAL_SERVERS=1 go test ./internal/faults -v -timeout 2h -long -seed 7
package faults
