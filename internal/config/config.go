// Package config reads nextwhen's settings: flags over NEXTWHEN_* variables
// over a YAML file over defaults. Each section declares its keys in its own file.
package config

import (
	"errors"
	"log/slog"
)

// Config holds every setting.
type Config struct {
	Service
	Input Input
	Learn Learn
	Model Model
	Log   Log
}

// section is a group of settings.
type section interface {
	// declare sets each field to its default, and returns its setting.
	declare() []Setting
	// check refuses values that cannot work, naming their keys.
	check() error
}

func (c *Config) sections() []section {
	return []section{&c.Service, &c.Input, &c.Learn, &c.Model, &c.Log}
}

// Default returns the settings that hold when nothing is set.
func Default() *Config {
	c := &Config{}
	c.declareAll()
	_ = c.complete() // the defaults are valid
	return c
}

// complete checks every section, and fills in what follows from the settings.
func (c *Config) complete() error {
	var errs []error
	for _, s := range c.sections() {
		errs = append(errs, s.check())
	}
	c.Model.Options.Watches = c.Query.Watched()
	return errors.Join(append(errs, c.Learn.readSpans(c.Input.Options))...)
}

// Settings describes every key, in the order of declaration.
func Settings() []Setting { return new(Config).declareAll() }

func (c *Config) declareAll() []Setting {
	var all []Setting
	for _, s := range c.sections() {
		all = append(all, s.declare()...)
	}
	return all
}

// Log says what is logged to standard error, and how.
type Log struct {
	Level  slog.Level
	Format string
}

func (l *Log) declare() []Setting {
	return []Setting{
		key("log.level", &l.Level, slog.LevelInfo, "The least level that is logged: debug, info, warn or error.").flag("log-level"),
		key("log.format", &l.Format, "text", "The form of log lines: text or json.").flag("log-format"),
	}
}

func (l *Log) check() error {
	if l.Format != "text" && l.Format != "json" {
		return errors.New("log.format must be text or json")
	}
	return nil
}
