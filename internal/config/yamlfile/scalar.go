package yamlfile

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// setScalar reads text by the type that is wanted, whatever type YAML would
// give it: 1.10 stays "1.10" in a string, and "true" is true in a bool.
func setScalar(v reflect.Value, text string) (err error) {
	word := strings.ToLower(strings.TrimSpace(text))
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *time.Duration:
		*target, err = parseDuration(word)
		return err
	}
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		truth, ok := truths[word]
		if !ok {
			return fmt.Errorf("%q is neither true nor false", text)
		}
		v.SetBool(truth)
	case v.CanInt() || v.CanUint():
		if !setWhole(v, word) {
			return fmt.Errorf("%q is not a whole number in range; write digits only, such as 128000", text)
		}
	case v.CanFloat():
		n, err := strconv.ParseFloat(word, 64)
		if err != nil || n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
			return fmt.Errorf("%q is not an amount; write it like 2.5", text)
		}
		v.SetFloat(n)
	default:
		return fmt.Errorf("a %s cannot be read from a file", v.Type())
	}
	return nil
}

func setWhole(v reflect.Value, word string) bool {
	n, err := strconv.ParseFloat(strings.ReplaceAll(word, "_", ""), 64)
	switch {
	case err != nil || n != math.Trunc(n) || math.Abs(n) >= 1<<53 || grouped.MatchString(word):
		return false
	case v.CanInt() && !v.OverflowInt(int64(n)):
		v.SetInt(int64(n))
	case v.CanUint() && n >= 0 && !v.OverflowUint(uint64(n)):
		v.SetUint(uint64(n))
	default:
		return false
	}
	return true
}

var (
	truths = map[string]bool{"true": true, "yes": true, "on": true, "1": true, "false": false, "no": false, "off": false, "0": false}
	// 128.000 is 128 to some people and 128000 to others.
	grouped    = regexp.MustCompile(`^\d{1,3}\.\d{3}$`)
	longUnit   = regexp.MustCompile(`(s)ec(?:ond)?s?|(m)in(?:ute)?s?|(h)(?:ou)?rs?`)
	spacedUnit = regexp.MustCompile(` *([a-z]+) *`)
)

// parseDuration reads Go's durations, units in words, and a bare number of seconds.
func parseDuration(word string) (time.Duration, error) {
	text := spacedUnit.ReplaceAllString(longUnit.ReplaceAllString(word, "$1$2$3"), "$1")
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a length of time; write it like 500ms, 30s, 15m or 2h", word)
	}
	return d, nil
}
