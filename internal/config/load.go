package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

const (
	// DefaultFile is read from the working directory, if it is there.
	DefaultFile = "nextwhen.yaml"
	// FileEnv names the file when no flag does.
	FileEnv = envPrefix + "CONFIG"
)

// serviceLink matches the variables that Kubernetes makes for a Service whose name starts with nextwhen.
var serviceLink = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_.+)?|PORT|PORT_\d+_(TCP|UDP|SCTP)(_.+)?)$`)

// Load reads the settings. file may be empty; flags are those that AddFlags was given.
func Load(file string, flags *pflag.FlagSet) (*Config, error) {
	c, v := &Config{}, viper.New()
	settings := c.declareAll()
	if err := readFile(v, cmp.Or(file, os.Getenv(FileEnv))); err != nil {
		return nil, err
	}
	errs := slices.Concat(unknownKeys(v, settings), unknownVariables(settings))
	flags.Visit(func(flag *pflag.Flag) {
		for _, key := range flag.Annotations[keyAnnotation] {
			errs = append(errs, v.BindPFlag(key, flag))
		}
	})
	for _, s := range settings {
		errs = append(errs, v.BindEnv(s.Key, s.Env()), s.decode(v))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return c, c.complete()
}

func readFile(v *viper.Viper, file string) error {
	v.SetConfigFile(cmp.Or(file, DefaultFile))
	content, err := os.ReadFile(v.ConfigFileUsed())
	if file == "" && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var document yaml.Node
	var values map[string]any
	if err == nil {
		err = yaml.Unmarshal(content, &document)
	}
	if keepAsText(&document); err == nil {
		err = document.Decode(&values)
	}
	if err != nil {
		return fmt.Errorf("read the settings in %s: %w", v.ConfigFileUsed(), err)
	}
	return v.MergeConfigMap(values)
}

// keepAsText stops YAML from guessing at values: the type 010 is not 8, nor the password 1.10 a number.
func keepAsText(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && slices.Contains([]string{"!!int", "!!float", "!!bool", "!!timestamp"}, node.ShortTag()) {
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		keepAsText(child)
	}
}

func (s Setting) decode(v *viper.Viper) error {
	if !v.IsSet(s.Key) {
		return nil
	}
	s.field.SetZero() // a list replaces its default
	err := v.UnmarshalKey(s.Key, s.field.Addr().Interface(), viper.DecodeHook(fromText))
	if err == nil {
		return nil
	}
	if decodeErr, ok := errors.AsType[*mapstructure.DecodeError](err); ok {
		err = decodeErr.Unwrap()
	}
	if _, ok := errors.AsType[*mapstructure.ParseError](err); ok {
		err = fmt.Errorf("%q is not %s", v.GetString(s.Key), s.expects())
	}
	if s.Flag != "" {
		return fmt.Errorf("%s (--%s): %w", s.Key, s.Flag, err)
	}
	return fmt.Errorf("%s: %w", s.Key, err)
}

func (s Setting) expects() string {
	switch {
	case s.field.Kind() == reflect.Bool:
		return "true or false"
	case s.field.CanInt():
		return "a whole number"
	case s.field.CanUint():
		return "a whole number of 0 or more"
	}
	return "a number"
}

// fromText reads a scalar from its text, so that a value means the same in a
// file as in a flag: 30 is no duration, and 2.5 no count.
func fromText(from, to reflect.Value) (any, error) {
	if from.Kind() == reflect.Slice || from.Kind() == reflect.Map {
		return from.Interface(), nil
	}
	text := fmt.Sprint(from)
	parsed := reflect.New(to.Type())
	switch target := parsed.Interface().(type) {
	case *time.Duration:
		return ParseDuration(text)
	case encoding.TextUnmarshaler:
		err := target.UnmarshalText([]byte(text))
		return parsed.Elem().Interface(), err
	}
	if to.Kind() == reflect.Slice {
		items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
		for i := range items {
			items[i] = strings.TrimSpace(items[i])
		}
		return items, nil
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil && (to.CanInt() || to.CanUint()) && strings.ContainsAny(text, ".eE") {
		text = strconv.FormatFloat(x, 'f', -1, 64) // 1e6 is a count
	}
	return text, nil
}

func unknownKeys(v *viper.Viper, settings []Setting) (errs []error) {
	var known []string
	for _, s := range settings {
		known = append(known, s.Key)
	}
	for _, key := range slices.Sorted(slices.Values(v.AllKeys())) {
		emptySection := v.Get(key) == nil && slices.ContainsFunc(known, func(k string) bool { return strings.HasPrefix(k, key+".") })
		if !emptySection && !slices.Contains(known, key) {
			errs = append(errs, fmt.Errorf("%s: unknown key %q%s", v.ConfigFileUsed(), key, Suggest(key, known)))
		}
	}
	return errs
}

func unknownVariables(settings []Setting) (errs []error) {
	known := []string{FileEnv}
	for _, s := range settings {
		known = append(known, s.Env())
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, envPrefix) && !slices.Contains(known, name) && !serviceLink.MatchString(name) {
			errs = append(errs, fmt.Errorf("unknown variable %s%s", name, Suggest(name, known)))
		}
	}
	return errs
}
