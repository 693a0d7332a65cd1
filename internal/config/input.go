package config

// Input says how records become events.
type Input struct{}

func (*Input) declare() []Setting { return nil }

func (*Input) check() error { return nil }
