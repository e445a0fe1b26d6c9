package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/belay/belay/internal/plaintext"
)

// A gate allows or refuses connections. It asks the user once for each address, however many connections a
// command makes.
type gate struct {
	allowed func(address string) (decided bool, refusal error)
	ask     func(ctx context.Context, address string) error

	mu sync.Mutex
	// running are the commands, oldest first. A connection does not say which command made it, so it is
	// attributed to the newest.
	running []*command
}

type command struct {
	life      context.Context
	questions map[string]*question
	refusals  []string
}

type question struct {
	answered chan struct{}
	refusal  error
}

const (
	// maxQuestions keeps one command from flooding the user with questions.
	maxQuestions = 16
	maxRefusals  = 8
)

func (g *gate) begin() (ended func() []string) {
	life, end := context.WithCancel(context.Background())
	c := &command{life: life, questions: map[string]*question{}}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running = append(g.running, c)
	return func() []string {
		end()
		g.mu.Lock()
		defer g.mu.Unlock()
		g.running = slices.DeleteFunc(g.running, func(other *command) bool { return other == c })
		return slices.Clone(c.refusals)
	}
}

// browserUpkeep matches the hosts that Chromium calls by itself at each start. No one wants to be asked about them.
var browserUpkeep = plaintext.LazyRegexp(`^((android\.)?clients\d?\.google\.com|mtalk\.google\.com|redirector\.gvt1\.com|` +
	`(update|clientservices|safebrowsing|content-autofill|optimizationguide-pa|passwordsleakcheck-pa)\.googleapis\.com):\d+$`)

// admit returns nil if a connection may be made.
func (g *gate) admit(ctx context.Context, address string) error {
	decided, refusal := g.allowed(address)
	if !decided && browserUpkeep().MatchString(address) {
		return errors.New("belay's sandbox does not connect to a browser's update and telemetry hosts, unless sandbox.hosts names them")
	}
	if !decided {
		q := g.questionAbout(address)
		select {
		case <-q.answered:
			refusal = q.refusal
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if refusal != nil {
		refusal = fmt.Errorf("belay's sandbox did not connect to %s: %w", address, refusal)
		g.note(refusal.Error())
	}
	return refusal
}

func (g *gate) questionAbout(address string) *question {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.running {
		if q := c.questions[address]; q != nil {
			return q
		}
	}
	q := &question{answered: make(chan struct{})}
	if len(g.running) == 0 || len(g.running[len(g.running)-1].questions) == maxQuestions {
		q.refusal = fmt.Errorf("it is not among sandbox.hosts, and only a running command can ask, about %d hosts at most", maxQuestions)
		close(q.answered)
		return q
	}
	asker := g.running[len(g.running)-1]
	asker.questions[address] = q
	go func() { // it ends with the command
		defer close(q.answered)
		q.refusal = g.ask(asker.life, address)
	}()
	return q
}

func (g *gate) note(refusal string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.running) == 0 {
		return
	}
	if c := g.running[len(g.running)-1]; len(c.refusals) < maxRefusals && !slices.Contains(c.refusals, refusal) {
		c.refusals = append(c.refusals, refusal)
	}
}
