package confine

import (
	"slices"
	"strings"
	"testing"
)

// rulesOf returns sandbox-exec's rules for a profile, with its parameters filled in.
func rulesOf(profile Profile) string {
	args := seatbeltArgs(profile)
	rules := args[len(args)-1]
	for option := range slices.Chunk(args[:len(args)-2], 2) {
		name, path, _ := strings.Cut(option[1], "=")
		rules = strings.ReplaceAll(rules, `(param "`+name+`")`, path)
	}
	return rules
}

func TestSeatbeltPutsExceptionsLast(t *testing.T) {
	rest := rulesOf(Profile{Writable: []string{"/p"}, ReadOnly: []string{"/p/hooks"}, Hidden: []string{"/own"}, Shown: []string{"/own/skills"}, Pinned: []string{"/p/db"}})
	for _, rule := range []string{
		"(deny file-write*)",
		"(allow file-write* (subpath /p))",
		"(deny file-read-data file-write* (subpath /own))",
		"(allow file-read-data (subpath /own/skills))",
		"(deny file-write* (subpath /p/hooks))",
		"(deny file-write-unlink (literal /p/db))",
	} {
		_, after, found := strings.Cut(rest, rule)
		if !found {
			t.Fatalf("no %s in:%s", rule, rest)
		}
		rest = after
	}
}

func TestSeatbeltKeepsASecretInTheProjectHidden(t *testing.T) {
	profile := rulesOf(Profile{Writable: []string{"/p"}, Hidden: []string{"/p/.env", "/own"}, Shown: []string{"/p", "/own/skills"}})
	if _, after, found := strings.Cut(profile, "(deny file-read-data file-write* (subpath /p/.env))"); !found || strings.Contains(after, "(subpath /p)") {
		t.Errorf("a later rule opens the secret:\n%s", profile)
	}
}

func TestSeatbeltNetworks(t *testing.T) {
	for network, want := range map[Network][2]bool{NoNetwork: {true, false}, Loopback: {true, true}, AllNetworks: {false, false}} {
		profile := rulesOf(Profile{Network: network, Ports: []int{5432}})
		if got := [2]bool{strings.Contains(profile, "(deny network*)"), strings.Contains(profile, `"localhost:5432"`)}; got != want {
			t.Errorf("the network %q has the profile:\n%s", network, profile)
		}
	}
}

func TestSeatbeltReadsNoPathAsARule(t *testing.T) {
	const path = `/p")) (allow network*`
	if args := seatbeltArgs(Profile{Writable: []string{path}}); strings.Contains(args[len(args)-1], path) || !strings.Contains(strings.Join(args, " "), path) {
		t.Errorf("got %q", args)
	}
}

func TestSeatbeltKeepsOtherProcessesAndTerminalsApart(t *testing.T) {
	rules := rulesOf(Profile{})
	for _, want := range []string{"(deny process-info-pidinfo)", `(sysctl-name-regex #"procargs")`, `(require-all (regex #"^/dev/ttys[0-9]+$") (extension`} {
		if !strings.Contains(rules, want) {
			t.Errorf("no %s in:\n%s", want, rules)
		}
	}
	if strings.Contains(rules, "no-sandbox") || !strings.Contains(rulesOf(Profile{RunsPS: true}), `(with no-sandbox) (literal "/bin/ps")`) {
		t.Error("ps does not go by the profile")
	}
}
