package conversation

import (
	"fmt"
	"time"

	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/journal"
)

// fallbackPeriod is how long the fallback is used before the chosen model gets another try, and how
// long a fallback that has failed is not tried again.
const fallbackPeriod = 5 * time.Minute

// A fallback is the state of the setting fallbackModel. Only the running step uses it.
type fallback struct {
	journal *journal.Journal
	env     *environment.Environment
	models  Models

	// replacedRef is the model that is out of service, or empty if the fallback has failed too.
	replacedRef string
	since       time.Time
}

// start reports whether the fallback takes over from a model that is out of service.
func (f *fallback) start(chosen string, cause error) bool {
	ref := f.env.Current().Settings.FallbackModel
	if ref == "" || ref == chosen || f.replacedRef == "" && time.Since(f.since) < fallbackPeriod {
		return false
	}
	f.replacedRef, f.since = chosen, time.Now()
	f.journal.Warn(fmt.Sprintf("%s\n%s stands in for the next %.0f minutes (the setting fallbackModel).", withoutAdvice(cause), ref, fallbackPeriod.Minutes()))
	return true
}

// activeRef returns the model to ask in place of the chosen one, if there is one now.
func (f *fallback) activeRef(chosen string) (ref string, active bool) {
	ref = f.env.Current().Settings.FallbackModel
	return ref, ref != "" && f.replacedRef == chosen && time.Since(f.since) < fallbackPeriod
}

func (f *fallback) failed(err error) {
	f.journal.Warn(fmt.Sprintf("The fallback has failed too, so %s is tried again: %v", f.replacedRef, err))
	f.replacedRef, f.since = "", time.Now()
}
