package conversation

import (
	"fmt"
	"time"

	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/journal"
)

// standInTime is how long the fallback stands in before the chosen model gets another
// try, and how long a fallback that has failed is left alone.
const standInTime = 5 * time.Minute

// A fallback is the setting fallbackModel at work. It belongs to the step that runs.
type fallback struct {
	journal *journal.Journal
	env     *environment.Environment
	models  Models

	// standsInFor is the model that is out of service, or empty if the fallback has failed too.
	standsInFor string
	since       time.Time
}

// start reports whether the fallback takes over from a model that is out of service.
func (f *fallback) start(chosen string, cause error) bool {
	ref := f.env.Current().Settings.FallbackModel
	if ref == "" || ref == chosen || f.standsInFor == "" && time.Since(f.since) < standInTime {
		return false
	}
	f.standsInFor, f.since = chosen, time.Now()
	f.journal.Warn(fmt.Sprintf("%s\n%s stands in for the next %.0f minutes (the setting fallbackModel).", withoutAdvice(cause), ref, standInTime.Minutes()))
	return true
}

// standIn returns the model to ask in place of the chosen one, if there is one now.
func (f *fallback) standIn(chosen string) (ref string, active bool) {
	ref = f.env.Current().Settings.FallbackModel
	return ref, ref != "" && f.standsInFor == chosen && time.Since(f.since) < standInTime
}

func (f *fallback) failed(err error) {
	f.journal.Warn(fmt.Sprintf("The fallback has failed too, so %s is tried again: %v", f.standsInFor, err))
	f.standsInFor, f.since = "", time.Now()
}
