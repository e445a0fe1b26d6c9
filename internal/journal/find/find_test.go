package find

import (
	"bytes"
	"database/sql"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/sqlite"
	"github.com/belay/belay/session"
)

// A rig is a real store in a folder of its own.
type rig struct {
	testing.TB
	db    *store.Store
	state string
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t, state: t.TempDir()}
	var err error
	r.db, err = store.Open(t.Context(), r.state)
	r.must(err)
	t.Cleanup(func() { r.must(r.db.Close()) })
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func prompt(text string) session.Event { return session.Prompt{Content: session.Plain(text)} }

func (r *rig) create(events ...session.Event) string {
	log, err := r.db.Create(r.Context(), "/project", "")
	r.must(err)
	r.write(log, events)
	return log.Info().ID
}

func (r *rig) extend(id string, events ...session.Event) {
	log, err := r.db.Take(r.Context(), id)
	r.must(err)
	r.write(log, events)
}

func (r *rig) write(log *store.Log, events []session.Event) {
	for _, e := range events {
		log.Append(session.Record{At: time.Now(), Event: e})
	}
	log.Touch("Untitled", time.Now())
	r.must(log.Close())
}

func (r *rig) search(text string) []Match {
	r.Helper()
	matches, _, err := Sessions(r.Context(), r.db, r.state, Query{Text: text, Limit: 50})
	r.must(err)
	return matches
}

func (r *rig) finds(text string, want ...string) {
	r.Helper()
	var got []string
	for _, m := range r.search(text) {
		got = append(got, m.ID)
	}
	if !slices.Equal(got, want) {
		r.Errorf("%q finds %v, want %v", text, got, want)
	}
}

// indexed counts the rows of a table of the index.
func (r *rig) indexed(table string) (n int) {
	db, err := sqlite.Open(r.Context(), filepath.Join(r.state, indexFile), migrations)
	r.must(err)
	defer db.Close()
	_, err = db.Exec("CREATE VIRTUAL TABLE temp.vocabulary USING fts5vocab(main, tokens, row)")
	r.must(err)
	r.must(db.QueryRow("SELECT count(*) FROM " + table).Scan(&n))
	return n
}

func TestWordsAreText(t *testing.T) {
	r := newRig(t)
	id := r.create(prompt(`Is the Café's "pelican" cache in internal/ui/chat.go? Try --no-verify OR max_tokens => 缓存已经过期了, Straße, 캐시가 データベース 🐦`),
		session.StepStart{}, session.Text{Text: "The migrations fail NEAR the end."})
	r.create(prompt("ui internal chat go tokens max 过 存"))
	for _, text := range []string{
		"pelican", "PELICAN cache", `"pelican`, "pelican*", "-pelican", "(pelican)", "cafe", "cafe\u0301", "café's", "ui/chat.go", "--no-verify", "OR", "NEAR",
		"max_tokens", "=>", "缓存", "过期", "已经过期", "strasse", "캐시", "ベース", "🐦", "migration", "caches", "pelican migrations",
	} {
		r.finds(text, id)
	}
	for _, text := range []string{"pelican OR walrus", "pelican NOT cache", "peli*", "*", "list:pelican", "chat/ui", "存缓", "pelican walrus", "'; DROP TABLE tokens; --"} {
		r.finds(text)
	}
	for _, text := range []string{" ", strings.Repeat("a ", maxTerms+1)} {
		if _, _, err := Sessions(t.Context(), r.db, r.state, Query{Text: text, Limit: 1}); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestOnlyWhatWasSaidIsFound(t *testing.T) {
	r := newRig(t)
	const token = "ghp_aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3xY5"
	id := r.create(prompt("go"), session.StepStart{}, session.Text{Text: "broken"}, session.Retracted{},
		session.Reasoning{Text: "pondering"}, session.Text{Text: "a peli"})
	r.extend(id, prompt("steering"), session.Text{Text: "can has \x1b[31m" + token}, session.ToolResult{Content: session.Plain("printed")})
	for _, text := range []string{"broken", "pondering", "printed", "peli", token} {
		r.finds(text)
	}
	r.finds("untitled steering", id)
	if got := r.search("pelican"); len(got) != 1 || !strings.HasPrefix(got[0].Snippet, "a pelican has [redacted:") {
		t.Errorf("got %v", got)
	}
}

func TestTheIndexFollowsTheStore(t *testing.T) {
	r := newRig(t)
	first, second := r.create(prompt("alpha shared")), r.create(prompt("beta shared"))
	r.finds("shared", second, first)
	r.extend(first, prompt("gamma"))
	r.finds("gamma alpha", first)
	r.must(r.db.SetPendingTitle(second, "renamed"))
	r.finds("renamed", second)

	// No sweep follows, as under an earlier release. The next events get the row numbers of the deleted ones.
	r.must(r.db.Delete(t.Context(), first))
	r.extend(second, prompt("delta"), prompt("epsilon"))
	r.finds("delta", second)
	r.finds("alpha")
	if n := r.indexed("sessions"); n != 1 {
		t.Errorf("the index has %d sessions", n)
	}
	r.must(r.db.Delete(t.Context(), second))
	r.must(Sweep(t.Context(), r.db, r.state))
	if n := r.indexed("sessions") + r.indexed("tokens") + r.indexed("vocabulary"); n != 0 {
		t.Errorf("the index has %d rows left", n)
	}
}

func TestASearchNeedsNoIndex(t *testing.T) {
	r := newRig(t)
	id, path := r.create(prompt("pelican")), filepath.Join(r.state, indexFile)
	r.must(os.WriteFile(path, bytes.Repeat([]byte("damage"), 1000), 0o600))
	r.finds("pelican", id)
	r.finds("pelican", id)
	if n := r.indexed("sessions"); n != 1 {
		t.Errorf("the new index has %d sessions", n)
	}
	r.must(removeIndex(r.state))
	r.must(os.MkdirAll(filepath.Join(path, "in the way"), 0o700))
	r.finds("pelican", id)
	r.finds("walrus")
}

func TestASessionIsFoundWhileTheStoreIsLocked(t *testing.T) {
	r := newRig(t)
	r.create(prompt("other"))
	other, err := sql.Open("sqlite", filepath.Join(r.state, "sessions.db")+"?_txlock=immediate")
	r.must(err)
	defer other.Close()
	tx, err := other.Begin()
	r.must(err)
	r.finds("pelican", r.create(prompt("pelican")))
	r.must(tx.Rollback())
}

func TestADeletedSessionLeavesNoWordInAnyFile(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(3, 2))
	marker := func(i int) string { return fmt.Sprintf("marker%03dx", i) }
	ids, ownerOf := make([]string, 150), map[string]int{}
	for i := range ids {
		text := marker(i)
		for n := range random.IntN(150) { // so that the index's rows move between pages too
			text += fmt.Sprint(" ", marker(i), n)
		}
		ids[i] = r.create(prompt(text))
		for token := range strings.FieldsSeq(tokensOfTerms(parseTerms(text)).String()) {
			ownerOf[token] = i
		}
	}
	for range 1000 { // so that their events share pages, between which each deletion moves some
		i := random.IntN(len(ids))
		var events []session.Event
		for range 1 + random.IntN(4) {
			events = append(events, prompt(strings.Repeat(marker(i)+" ", 1+random.IntN(1<<random.IntN(10)))))
		}
		r.extend(ids[i], events...)
	}
	for n, i := range random.Perm(len(ids)) {
		r.finds(marker(i), ids[i])
		r.must(r.db.Delete(t.Context(), ids[i]))
		r.must(Sweep(t.Context(), r.db, r.state))
		r.db.Wipe(t.Context())
		index, err := os.ReadFile(filepath.Join(r.state, indexFile))
		r.must(err)
		for token := range bytes.SplitSeq(index, []byte(" ")) {
			if owner, ok := ownerOf[string(token)]; ok && owner == i {
				t.Fatalf("the index has the checksum of a word of session %d", i)
			}
		}
		r.must(filepath.WalkDir(r.state, func(path string, _ fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(marker(i))) {
				t.Errorf("%s has %s", filepath.Base(path), marker(i))
			}
			return err
		}))
		if n%10 == 0 {
			r.must(r.db.Check(t.Context()))
		}
	}
}

// BenchmarkSearch searches 10,000 sessions of five turns and 500 words each, drawn from 50,000 by Zipf's law.
func BenchmarkSearch(b *testing.B) {
	r := newRig(b)
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 50_000)
	sentence := func(words int) (text string) {
		for range words {
			text += fmt.Sprintf("word%d ", zipf.Uint64())
		}
		return text
	}
	var id string
	for i := range 10_000 {
		events := []session.Event{prompt(fmt.Sprint("unique", i))}
		for range 5 {
			events = append(events, prompt(sentence(20)), session.StepStart{}, session.Text{Text: sentence(80)}, session.StepEnd{},
				session.ToolResult{Content: session.Plain(sentence(50))}, session.Meter{}, session.TurnEnd{Reason: session.StopDone})
		}
		id = r.create(events...)
	}
	run := func(name, text string, want int, before func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				before()
				b.StartTimer()
				if got := len(r.search(text)); got != want {
					b.Fatalf("%d matches, want %d", got, want)
				}
			}
		})
	}
	run("First", "unique5000", 1, func() { r.must(removeIndex(r.state)) })
	run("RareWord", "unique5000", 1, func() {})
	run("CommonWords", "word1 word2 word30", 50, func() {})
	run("AfterATurn", "unique5000", 1, func() { r.extend(id, prompt(sentence(100))) })
	run("AfterADeletion", "unique5000", 1, func() {
		newest := r.create(prompt("pelican"))
		r.finds("pelican", newest)
		r.must(r.db.Delete(b.Context(), newest))
		r.must(Sweep(b.Context(), r.db, r.state))
	})
}
