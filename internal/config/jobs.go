package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/config/yamlfile"
	"github.com/belay/belay/internal/job/params"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
)

// JobServer is what jobs.yaml holds.
type JobServer struct {
	// Store is empty for SQLite.
	Store JobStore
	// Labels say what this machine can do, for the jobs' RunsOn.
	Labels Labels
	// Lease is how long a machine may be silent before the others fail its tasks.
	Lease   time.Duration
	Workers Workers
	Queue   QueueSize
	OnExit  OnExit
	// StopAfter is how long a shutdown waits for jobs that cannot outlive the server.
	StopAfter time.Duration
	Tokens    Tokens
	Jobs      Jobs
}

// Workers is a number of jobs that run at once.
type Workers int

// Validate refuses a negative number.
func (w *Workers) Validate() error {
	if *w < 0 {
		return errors.New("there must be at least 1, or 0 for a front to a store")
	}
	return nil
}

// QueueSize is a number of jobs that may wait.
type QueueSize int

// Validate refuses a negative number.
func (p *QueueSize) Validate() error {
	if *p < 0 {
		return errors.New("it must be 0 or more")
	}
	return nil
}

// OnExit says what becomes of running commands when their server shuts down.
type OnExit string

// These are the choices. The empty one means Detach.
const (
	Detach OnExit = "detach"
	Stop   OnExit = "stop"
)

// UnmarshalText reads a choice in any case.
func (o *OnExit) UnmarshalText(text []byte) error {
	*o = OnExit(keyword(string(text)))
	if *o != Detach && *o != Stop {
		return fmt.Errorf("unknown choice %q; use detach or stop", text)
	}
	return nil
}

// Jobs are jobs by name.
type Jobs map[string]Job

// A Job is a command that is offered as a tool.
type Job struct {
	Description string
	Command     []yamlfile.Verbatim
	Params      params.Set
	Env         map[string]string
	Dir         string
	ReadOnly    bool
	RunsOn      Labels

	Async      bool
	AsyncAfter time.Duration
	TaskOnly   bool

	Timeout      time.Duration
	TTL          time.Duration `yaml:"ttl"`
	PollInterval time.Duration
	Progress     Pattern
}

// A Pattern finds done and total in a line of output.
type Pattern struct{ *regexp.Regexp }

// UnmarshalText compiles the pattern.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	p.Regexp, err = regexp.Compile(string(text))
	if err == nil && p.NumSubexp() == 0 {
		err = errors.New(`the pattern needs a group for what is done and one for the total, as in '(\d+)/(\d+)', or one for a percentage`)
	}
	return err
}

// Argv returns the command before its parameters are filled in.
func (j *Job) Argv() []string {
	argv := make([]string, len(j.Command))
	for i, word := range j.Command {
		argv[i] = string(word)
	}
	return argv
}

// Validate checks that the command and its parameters fit each other.
func (j *Job) Validate() error {
	if len(j.Command) == 0 || strings.TrimSpace(string(j.Command[0])) == "" {
		return errors.New("a job needs a command, such as [go, test, ./...]")
	}
	j.Dir = paths.Home(j.Dir)
	redact.Values(j.Env)
	return j.Params.Check(j.Argv())
}

var jobName = plaintext.LazyRegexp(`^[A-Za-z0-9_.-]{1,128}$`)

// Validate checks that the names are valid MCP tool names.
func (jobs *Jobs) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(*jobs)) {
		if !jobName().MatchString(name) {
			return fmt.Errorf("%q cannot name a job: use up to 128 letters, digits, dots, dashes and underscores", name)
		}
	}
	return nil
}

// Tokens maps a principal to its bearer token.
type Tokens map[string]string

// Validate checks that each token names one principal.
func (t *Tokens) Validate() error {
	owners := map[string]string{}
	for _, principal := range slices.Sorted(maps.Keys(*t)) {
		token := strings.TrimSpace((*t)[principal])
		if principal == "" || token == "" {
			return fmt.Errorf("the principal %q needs a name and a token", principal)
		}
		if other, taken := owners[token]; taken {
			return fmt.Errorf("%q and %q have the same token, so they cannot be told apart", other, principal)
		}
		(*t)[principal], owners[token] = token, principal
		redact.Key(token)
	}
	return nil
}

// DefaultJobServer returns the defaults for what jobs.yaml leaves out.
func DefaultJobServer() JobServer {
	return JobServer{Workers: 2, Queue: 32, StopAfter: 5 * time.Second, Lease: 45 * time.Second}
}

// LoadJobs reads a jobs.yaml.
func LoadJobs(path string) (JobServer, error) {
	s := DefaultJobServer()
	data, err := paths.ReadRegular(path, maxOwnFile)
	if err != nil {
		return s, fmt.Errorf("read the jobs: %w", err)
	}
	err = yamlfile.File{Name: path, Data: data, Expand: expand}.Decode(&s)
	return s, err
}
