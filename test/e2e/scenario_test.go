package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/internal/testkit/logintest"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("../../testdata/*/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	seen := map[string]string{}
	for _, file := range files {
		if other, taken := seen[filepath.Base(file)]; taken {
			t.Fatalf("%s and %s would be tests of one name; rename one", other, file)
		}
		seen[filepath.Base(file)] = file
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, variables := range variants(string(text)) {
			name := append([]string{strings.TrimSuffix(filepath.Base(file), ".txtar")}, variables...)
			t.Run(strings.Join(name, ","), func(t *testing.T) {
				t.Parallel()
				testscript.Run(t, testscript.Params{
					Condition: func(name string) (bool, error) { return condition(name, variables) },
					Files:     []string{file},
					Cmds:      scriptCommands(),
					Setup:     func(env *testscript.Env) error { return setUp(t, env, variables) },
				})
			})
		}
	}
}

func condition(name string, variables []string) (bool, error) {
	if strings.Contains(name, "=") {
		return slices.Contains(variables, name), nil
	}
	if version, ok := strings.CutPrefix(name, "landlock:"); ok {
		least, err := strconv.Atoi(version)
		return landlockABI() >= least, err
	}
	switch name {
	case "v1", "v2":
		return slices.Contains(variables, "ACP=2") == (name == "v2"), nil
	case "sandbox":
		return confine.Offered(), nil
	case "namespaces":
		return confine.Proven().Namespaces, nil
	case "pip":
		return hasPip(), nil
	case "reftable":
		return hasReftable(), nil
	case "fallback":
		return canForbidNamespaces(), nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}

var (
	eachLine   = regexp.MustCompile(`(?m)^# each: (.*)$`)
	onlyLine   = regexp.MustCompile(`(?m)^# only v([12]): `)
	launchLine = regexp.MustCompile(`(?m)^(\[.*\] )?launch\b`)
	// versionBranch matches where a scenario does something else under each version of ACP.
	versionBranch = regexp.MustCompile(`\[!?(v[12]\]|ACP=)|\$\{?ACP\b|launch .*-other`)
)

// fullMatrix is set by `make test FULL=1`.
func fullMatrix() bool { return os.Getenv("BELAY_TEST_FULL") == "1" }

// variants returns every combination of NAME=value that a scenario asks for.
func variants(text string) [][]string {
	all := [][]string{nil}
	var fields []string
	if match := eachLine.FindStringSubmatch(text); match != nil {
		fields = strings.Fields(match[1])
	}
	if versions := acpVersions(text); versions != "" {
		fields = append(fields, "ACP="+versions)
	}
	for _, field := range fields {
		name, values, _ := strings.Cut(field, "=")
		var longer [][]string
		for _, variables := range all {
			for value := range strings.SplitSeq(values, ",") {
				longer = append(longer, append(slices.Clone(variables), name+"="+value))
			}
		}
		all = longer
	}
	return all
}

// acpVersions returns the versions of ACP that a scenario runs under, with commas between them.
func acpVersions(text string) string {
	switch only := onlyLine.FindStringSubmatch(text); {
	case only != nil:
		return only[1]
	case !launchLine.MatchString(text):
		return ""
	case fullMatrix() || versionBranch.MatchString(text):
		return "1,2"
	}
	return "1"
}

// A scene is the state of one running scenario.
type scene struct {
	*testscript.TestScript
	negated bool // the running command has a "!"

	tb       testing.TB
	world    *testkit.World
	windows  []*testkit.Editor
	editor   *testkit.Editor
	process  *testkit.Process
	sessions map[string]testkit.Session
	turns    map[string]testkit.Turn // by session
	servers  map[string]*testkit.Server
	jobs     []*testkit.Job
	job      *testkit.Job
	openAI   *logintest.OpenAI
}

type sceneKey struct{}

func setUp(t *testing.T, env *testscript.Env, variables []string) error {
	world, err := testkit.NewWorld(t.TempDir())
	if err != nil {
		return err
	}
	t.Cleanup(func() {
		if err := world.Close(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Logf("belay's stderr:\n%.4000s", world.Stderr())
		}
	})
	env.Vars = append(env.Vars, variables...)
	env.Setenv("BELAY_HOME", world.Home)
	env.Setenv("OSV_ENDPOINT", world.OSV())
	env.Setenv("BELAY", world.Binary)
	env.Setenv("BELAY_READY_LANGUAGE_SERVERS", "off")
	env.Setenv("LANGUAGE_SERVER", testkit.LanguageServerProgram())
	env.Values[sceneKey{}] = &scene{
		tb:       t,
		world:    world,
		sessions: map[string]testkit.Session{},
		turns:    map[string]testkit.Turn{},
		servers:  map[string]*testkit.Server{},
	}
	return nil
}

// A command is one verb of the language in doc.go.
type command struct {
	run     func(*scene, []string) error
	minArgs int
	not     negation
}

// A negation says what "!" means before a command.
type negation int

const (
	forbidden negation = iota
	refused            // belay must answer with an error
	absent             // the pattern must not match
)

var commands = map[string]command{
	"settings": {(*scene).settings, 1, forbidden},
	"export":   {(*scene).export, 1, forbidden},
	"private":  {(*scene).private, 0, forbidden},

	"launch":   {(*scene).launch, 0, forbidden},
	"window":   {(*scene).window, 1, forbidden},
	"new":      {(*scene).newSession, 0, refused},
	"load":     {onSession((*testkit.Editor).Load), 0, refused},
	"resume":   {onSession((*testkit.Editor).Resume), 0, refused},
	"forget":   {(*scene).forget, 0, forbidden},
	"close":    {onSession((*testkit.Editor).Close), 0, refused},
	"delete":   {onSession((*testkit.Editor).Delete), 0, refused},
	"cancel":   {onSession((*testkit.Editor).Cancel), 0, forbidden},
	"list":     {(*scene).list, 0, refused},
	"fill":     {(*scene).fill, 1, forbidden},
	"set":      {(*scene).set, 2, refused},
	"prompt":   {(*scene).prompt, 1, forbidden},
	"ends":     {(*scene).ends, 0, refused},
	"turn":     {(*scene).turn, 1, refused},
	"unpause":  {(*scene).unpause, 0, forbidden},
	"press":    {(*scene).press, 1, forbidden},
	"permit":   {(*scene).permit, 1, forbidden},
	"respond":  {(*scene).respond, 1, forbidden},
	"unsaved":  {(*scene).unsaved, 2, forbidden},
	"onsave":   {(*scene).onSave, 1, forbidden},
	"fsfail":   {(*scene).failFiles, 1, forbidden},
	"put":      {(*scene).put, 2, forbidden},
	"holds":    {(*scene).holds, 2, forbidden},
	"asked":    {(*scene).asked, 1, forbidden},
	"shows":    {(*scene).shows, 1, absent},
	"showed":   {(*scene).showed, 1, absent},
	"state":    {(*scene).state, 1, absent},
	"sent":     {(*scene).sent, 1, absent},
	"steer":    {(*scene).steer, 1, refused},
	"screen":   {(*scene).screen, 0, forbidden},
	"request":  {(*scene).request, 2, refused},
	"send":     {(*scene).send, 1, forbidden},
	"answered": {(*scene).answered, 0, refused},

	"belay":   {(*scene).belay, 0, forbidden},
	"prints":  {(*scene).prints, 1, absent},
	"writes":  {(*scene).writes, 1, absent},
	"crash":   {(*scene).crash, 0, forbidden},
	"signal":  {(*scene).signal, 1, forbidden},
	"hangup":  {(*scene).hangUp, 0, forbidden},
	"exits":   {(*scene).exits, 0, forbidden},
	"capture": {(*scene).capture, 2, forbidden},

	"quit":     {(*scene).quit, 0, forbidden},
	"deaf":     {(*scene).deaf, 0, forbidden},
	"listen":   {(*scene).listen, 0, forbidden},
	"hosted":   {(*scene).hosted, 1, absent},
	"killhost": {(*scene).killHost, 0, forbidden},
	"powercut": {(*scene).powerCut, 0, forbidden},
	"hostgone": {(*scene).hostGone, 0, forbidden},
	"gone":     {(*scene).gone, 0, forbidden},
	"appears":  {(*scene).appears, 2, forbidden},

	"reply":     {(*scene).reply, 1, forbidden},
	"heard":     {(*scene).heard, 1, absent},
	"drained":   {(*scene).drained, 0, forbidden},
	"improvise": {(*scene).improvise, 0, forbidden},
	"aside":     {(*scene).aside, 1, absent},
	"context":   {(*scene).contextSize, 1, forbidden},
	"meter":     {(*scene).meter, 1, absent},
	"newprefix": {(*scene).newPrefix, 0, forbidden},

	"chatgpt": {(*scene).chatGPT, 1, forbidden},
	"approve": {(*scene).approve, 0, forbidden},

	"redirect": {(*scene).redirect, 2, forbidden},
	"site":     {(*scene).site, 2, forbidden},
	"wheel":    {(*scene).wheel, 2, forbidden},

	"server":    {(*scene).serve, 3, forbidden},
	"script":    {(*scene).script, 3, forbidden},
	"notify":    {(*scene).notify, 2, forbidden},
	"got":       {(*scene).got, 2, absent},
	"processes": {(*scene).processes, 2, forbidden},
	"outage":    {(*scene).outage, 2, forbidden},
	"job":       {(*scene).moveJob, 1, forbidden},
}

func scriptCommands() map[string]func(*testscript.TestScript, bool, []string) {
	all := map[string]func(*testscript.TestScript, bool, []string){}
	for name, c := range commands {
		all[name] = c.invoke
	}
	return all
}

func (c command) invoke(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) < c.minArgs || negated && c.not == forbidden {
		ts.Fatalf("wrong use of the command; see test/e2e/doc.go")
	}
	s := ts.Value(sceneKey{}).(*scene)
	s.TestScript, s.negated = ts, negated
	err := c.run(s, args)
	if !negated || c.not != refused {
		ts.Check(err)
		return
	}
	refusal, ok := errors.AsType[*testkit.RPCError](err)
	if !ok {
		ts.Fatalf("want a refusal, got error %v", err)
	}
	_, _ = fmt.Fprintln(ts.Stderr(), refusal)
}

// match waits until the pattern matches the text, or after "!" checks that it does not.
func (s *scene) match(pattern string, text func() string) error {
	re := s.compile(pattern)
	if s.negated {
		if now := text(); re.MatchString(now) {
			return fmt.Errorf("%#q matches:\n%.4000s", pattern, now)
		}
		return nil
	}
	if err := testkit.Until("a match", func() bool { return re.MatchString(text()) }); err != nil {
		return fmt.Errorf("%w of %#q in:\n%.4000s", err, pattern, text())
	}
	return nil
}

// count waits until a number is the wanted one.
func (s *scene) count(want string, number func() int) error {
	n := s.number(want)
	if err := testkit.Until("a count of "+want, func() bool { return number() == n }); err != nil {
		return fmt.Errorf("%w: it is %d", err, number())
	}
	return nil
}

func (s *scene) compile(pattern string) *regexp.Regexp {
	re, err := regexp.Compile("(?m)" + pattern)
	s.Check(err)
	return re
}

func (s *scene) number(arg string) int {
	n, err := strconv.Atoi(arg)
	s.Check(err)
	return n
}

func (s *scene) printf(format string, args ...any) { _, _ = fmt.Fprintf(s.Stdout(), format, args...) }
