package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/belay/belay/internal/redact"
)

// A JobStore is the address of a PostgreSQL database. It may hold a password, so it is never shown.
type JobStore string

// Validate does not quote the address.
func (s *JobStore) Validate() error {
	address := strings.TrimSpace(string(*s))
	if strings.EqualFold(address, "sqlite") {
		address = ""
	}
	*s = JobStore(address)
	if address == "" {
		return nil
	}
	if !strings.HasPrefix(address, "postgres://") && !strings.HasPrefix(address, "postgresql://") {
		return errors.New("a store is sqlite, or an address that starts with postgres://")
	}
	redact.Key(address) // so that a variable which holds it is not passed to jobs
	if parsed, err := url.Parse(address); err == nil {
		password, _ := parsed.User.Password()
		redact.Key(password)
	}
	return nil
}

// Labels are sorted, and in lower case.
type Labels []string

// maxLabels is how many labels a machine or a job may have.
const maxLabels = 64

// UnmarshalText reads one label, or several with commas between them.
func (l *Labels) UnmarshalText(text []byte) error {
	*l = strings.FieldsFunc(string(text), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	return l.Validate()
}

// Validate sorts the labels.
func (l *Labels) Validate() error {
	if len(*l) > maxLabels {
		return fmt.Errorf("there are more than %d labels", maxLabels)
	}
	for i, label := range *l {
		(*l)[i] = strings.ToLower(strings.TrimSpace(label))
		if !jobName().MatchString((*l)[i]) {
			return fmt.Errorf("%q cannot be a label: use up to 128 letters, digits, dots, dashes and underscores", label)
		}
	}
	slices.Sort(*l)
	*l = slices.Compact(*l)
	return nil
}

// Cover reports whether a machine with these labels has all that a job wants.
func (l *Labels) Cover(wanted Labels) bool {
	return !slices.ContainsFunc(wanted, func(label string) bool { return !slices.Contains(*l, label) })
}

// Validate checks what depends on the store.
func (s *JobServer) Validate() error {
	switch {
	case s.Store == "" && s.Workers == 0:
		return errors.New(`workers: there must be at least 1, unless "store:" names a database that other machines work from`)
	case s.Lease < time.Second:
		return errors.New("lease: it must be 1s or more")
	}
	return nil
}
