// Command gendocs writes docs/commands.md and docs/settings.md from the code.
package main

//go:generate go run . ../../docs

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nextwhen/nextwhen/internal/cli"
	"github.com/nextwhen/nextwhen/internal/config"
)

const notice = "<!-- Generated from the code by 'go generate ./internal/gendocs'. Do not edit. -->\n\n"

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gendocs DIRECTORY")
	}
	write := func(name, text string) error {
		return os.WriteFile(filepath.Join(os.Args[1], name), []byte(notice+text), 0o644)
	}
	if err := errors.Join(write("commands.md", commandsPage()), write("settings.md", settingsPage())); err != nil {
		log.Fatal(err)
	}
}

const settingsIntro = `# Settings

A flag overrides a variable, which overrides the YAML file, which overrides the default.

~~~yaml
# nextwhen.yaml, in the working directory; --config or NEXTWHEN_CONFIG names another
kafka:
  brokers: [kafka-1:9092, kafka-2:9092]
learn:
  every: 1h
~~~

~~~sh
NEXTWHEN_KAFKA_BROKERS=kafka-1:9092,kafka-2:9092 NEXTWHEN_LEARN_EVERY=1h nextwhen serve
~~~

- A key's variable is ´NEXTWHEN_´ and the key in capitals, with ´_´ for each dot. An empty variable counts as unset.
- A list is a YAML list, or text with commas. Its flag can be repeated.
- A duration needs a unit: ´250ms´, ´30s´, ´10m´, ´2h´, ´7d´.
- An unknown key or ´NEXTWHEN_´ variable is an error. The variables that Kubernetes adds for a Service named nextwhen are ignored.
- A command offers the flags of the settings that it uses: see [Commands](commands.md).
`

func settingsPage() string {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(settingsIntro, "´", "`"))
	var sections []string
	rows := map[string]string{}
	for _, s := range config.Settings() {
		section, _, nested := strings.Cut(s.Key, ".")
		if !nested {
			section = "General"
		}
		if rows[section] == "" {
			sections = append(sections, section)
		}
		flag := ""
		if s.Flag != "" {
			flag = "--" + s.Flag
		}
		rows[section] += row(code(s.Key), code(flag), code(s.Default), prose(s.Doc))
	}
	for _, section := range sections {
		fmt.Fprintf(&page, "\n## %s\n\n| Key | Flag | Default | Meaning |\n|---|---|---|---|\n%s", section, rows[section])
	}
	return page.String()
}

const commandsIntro = `# Commands

Results go to standard output, and progress and logs to standard error. The exit status is 0 when done, 1 on
failure, and 2 for a wrong command line or setting. In place of a file, ´-´ is standard input or output.
Every command takes ´--config´, ´--log-level´ and ´--log-format´; ´nextwhen completion´ sets up a shell.

| Command | Does |
|---|---|
`

func commandsPage() string {
	index, body := strings.ReplaceAll(commandsIntro, "´", "`"), ""
	var visit func(parent *cobra.Command)
	visit = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			name := strings.TrimPrefix(cmd.CommandPath(), "nextwhen ")
			if !cmd.HasSubCommands() {
				index += row(fmt.Sprintf("[`%s`](#%s)", name, strings.ReplaceAll(name, " ", "-")), prose(cmd.Short))
				body += "\n## " + name + "\n\n" + describe(cmd)
			}
			visit(cmd)
		}
	}
	visit(cli.Commands())
	return index + body
}

func describe(cmd *cobra.Command) string {
	text := fmt.Sprintf("    %s\n\n%s\n", cmd.UseLine(), prose(cmp.Or(cmd.Long, cmd.Short+".")))
	if cmd.Example != "" {
		text += "\n~~~sh" + strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n") + "\n~~~\n"
	}
	var own string
	var settings []string
	add := func(flag *pflag.Flag) {
		switch value, usage := pflag.UnquoteUsage(flag); {
		case cmd.Root().PersistentFlags().Lookup(flag.Name) != nil:
		case config.IsSetting(flag):
			settings = append(settings, code("--"+flag.Name))
		default:
			spelling := strings.TrimSpace("--" + flag.Name + " " + value)
			if flag.Shorthand != "" {
				spelling = "-" + flag.Shorthand + ", " + spelling
			}
			if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
				usage += " Default: " + flag.DefValue + "."
			}
			own += row(code(spelling), prose(usage))
		}
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	if own != "" {
		text += "\n| Flag | Meaning |\n|---|---|\n" + own
	}
	if len(settings) > 0 {
		text += "\n[Settings](settings.md) as flags: " + strings.Join(settings, ", ") + ".\n"
	}
	return text
}

func row(cells ...string) string {
	for i := range cells {
		cells[i] = strings.ReplaceAll(cells[i], "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

// prose keeps Markdown from taking plain help text for markup.
var prose = strings.NewReplacer("*", `\*`, "<", `\<`).Replace
