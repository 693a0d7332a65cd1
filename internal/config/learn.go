package config

// Learn says when and on what the learner trains.
type Learn struct{}

func (*Learn) declare() []Setting { return nil }

func (*Learn) check() error { return nil }
