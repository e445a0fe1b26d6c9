//go:build unix

package jobs_test

import (
	"slices"
	"testing"
)

// Limit: Job client | tasks in a subscription | 1,024
func TestLimitOfASubscription(t *testing.T) {
	t.Parallel()
	c := newSite(t, "").overStdio(&client{t: t, version: modern, tasks: true})
	listen := func(tasks int) int {
		return c.begin("subscriptions/listen", object{"notifications": object{"taskIds": slices.Repeat([]string{"none"}, tasks)}})
	}
	listen(1024)
	c.await("method", "notifications/subscriptions/acknowledged")
	expect(t, c.reply(listen(1025)), "error.code", "-32602")
}
