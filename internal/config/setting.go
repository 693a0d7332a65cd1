package config

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"
)

const (
	envPrefix = "NEXTWHEN_"
	// keyAnnotation marks a flag with the key that it sets.
	keyAnnotation = "nextwhen-setting"
)

// Setting describes one key.
type Setting struct {
	// Key is the dotted path in the YAML file.
	Key string
	// Flag is the name of the flag that sets the key, if there is one.
	Flag string
	// Default is written as a user would write it, and is empty for an unset key.
	Default string
	Doc     string
	field   reflect.Value
}

// key declares a setting, and sets its field to the default. The field may be a
// string, number, bool, time.Duration or encoding.TextUnmarshaler, or a slice of them.
func key[T any](name string, field *T, byDefault T, doc string) Setting {
	*field = byDefault
	value := reflect.ValueOf(field).Elem()
	return Setting{Key: name, Default: spell(value), Doc: doc, field: value}
}

// flag lets commands offer the setting as --name.
func (s Setting) flag(name string) Setting {
	s.Flag = name
	return s
}

// Env returns the name of the variable that sets the key.
func (s Setting) Env() string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(s.Key, ".", "_"))
}

func spell(value reflect.Value) string {
	if d, ok := reflect.TypeAssert[time.Duration](value); ok {
		return FormatDuration(d)
	}
	switch {
	case value.Kind() == reflect.Pointer && value.IsNil():
		return ""
	case value.Kind() == reflect.Slice:
		items := make([]string, value.Len())
		for i := range items {
			items[i] = spell(value.Index(i))
		}
		return strings.Join(items, ",")
	}
	return fmt.Sprint(value)
}

// defaults spares each command's flags from declaring every setting again.
var defaults = sync.OnceValue(Settings)

// AddFlags adds the flags of the given keys, and of all keys under them.
func AddFlags(flags *pflag.FlagSet, keys ...string) {
	for _, s := range defaults() {
		for _, wanted := range keys {
			if s.Flag != "" && (s.Key == wanted || strings.HasPrefix(s.Key, wanted+".")) && flags.Lookup(s.Flag) == nil {
				s.addFlag(flags)
			}
		}
	}
}

func (s Setting) addFlag(flags *pflag.FlagSet) {
	switch s.field.Kind() {
	case reflect.Bool:
		flags.Bool(s.Flag, s.field.Bool(), s.Doc)
	case reflect.Slice:
		flags.StringSlice(s.Flag, strings.FieldsFunc(s.Default, func(r rune) bool { return r == ',' }), s.Doc)
	default:
		flags.Var(&flagText{text: s.Default, kind: s.kind()}, s.Flag, s.Doc)
	}
	flags.Lookup(s.Flag).Annotations = map[string][]string{keyAnnotation: {s.Key}}
}

// IsSetting reports whether a flag came from AddFlags.
func IsSetting(flag *pflag.Flag) bool { return flag.Annotations[keyAnnotation] != nil }

// kind names the setting's values in help.
func (s Setting) kind() string {
	switch t := s.field.Type(); {
	case t == durationType:
		return "duration"
	case t.PkgPath() == "" && (s.field.CanInt() || s.field.CanUint() || s.field.CanFloat()):
		return "number"
	}
	return "text"
}

// flagText keeps a flag as written, so that one decoder reads flags, variables and files.
type flagText struct{ text, kind string }

func (f *flagText) String() string { return f.text }
func (f *flagText) Type() string   { return f.kind }

func (f *flagText) Set(text string) error {
	f.text = text
	return nil
}
