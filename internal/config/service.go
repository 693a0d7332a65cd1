package config

// Service says where the processor reads, stores and writes.
type Service struct{}

func (*Service) declare() []Setting { return nil }

func (*Service) check() error { return nil }
