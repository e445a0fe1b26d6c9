package journal

import (
	"slices"
	"time"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/session"
)

// A Tx is a journal during an update. To have one is to hold the lock.
type Tx struct {
	// State and History are for reading. Only events change them, so the log, the
	// model and the user get the same events in the same order.
	State   fold.State
	History fold.History

	log         *store.Log
	changed     chan struct{} // closed and replaced by Wake
	feeds       []*Feed
	forward     []func(*Tx, Item)
	observers   []Observer
	afterUpdate []func(*Tx)
	warned      []string
	hasMasks    bool
}

// An Observer sees each record once it is folded, and must not add any. call is
// the call that the record is about, also if the record has ended it, or nil.
type Observer func(tx *Tx, r session.Record, call *fold.OpenCall)

// Observe adds an observer, for the life of the journal.
func (tx *Tx) Observe(o Observer) { tx.observers = append(tx.observers, o) }

// Forward adds a function that gets each item when the feeds do, for the life of the journal.
func (tx *Tx) Forward(f func(*Tx, Item)) { tx.forward = append(tx.forward, f) }

// AfterUpdate adds a function that runs at the end of each update.
func (tx *Tx) AfterUpdate(f func(*Tx)) { tx.afterUpdate = append(tx.afterUpdate, f) }

// Record adds events to the log's next batch.
func (tx *Tx) Record(events ...session.Event) {
	records := tx.append(events)
	tx.fold(records)
	tx.feed(records)
}

// Commit is Record for what must be on disk before anyone acts on it. If that
// fails, the events still count, and are written with the next batch that can be.
func (tx *Tx) Commit(events ...session.Event) error {
	records := tx.append(events)
	tx.fold(records)
	err := tx.log.Flush()
	tx.feed(records)
	return err
}

// Publish is Record without the log, for progress that the next report replaces.
func (tx *Tx) Publish(status session.TaskStatus) {
	tx.fold([]session.Record{{At: time.Now(), Event: status}})
	tx.Repeat(status)
}

// Repeat sends a status to the feeds again, except to those that have fallen behind.
func (tx *Tx) Repeat(status session.TaskStatus) {
	tx.send(Item{Record: session.Record{At: time.Now(), Event: status}, Optional: true})
}

// Warn tells the user of something.
func (tx *Tx) Warn(text string) { tx.Record(session.Notice{Level: session.LevelWarning, Text: text}) }

// Wake makes [Journal.Await] check its condition again, after a change that is not an event.
func (tx *Tx) Wake() {
	close(tx.changed)
	tx.changed = make(chan struct{})
}

// Subscribe adds a feed of the records from now on.
func (tx *Tx) Subscribe(f *Feed) { tx.feeds = append(tx.feeds, f) }

// Unsubscribe removes a feed, which keeps what it holds.
func (tx *Tx) Unsubscribe(f *Feed) {
	tx.feeds = slices.DeleteFunc(tx.feeds, func(other *Feed) bool { return other == f })
}

func (tx *Tx) append(events []session.Event) []session.Record {
	events = tx.masked(events)
	records := make([]session.Record, len(events))
	for i, e := range events {
		records[i] = session.Record{At: time.Now(), Event: e}
		tx.log.Append(records[i])
	}
	return records
}

func (tx *Tx) fold(records []session.Record) {
	for _, r := range records {
		call := tx.State.Call(fold.CallOf(r.Event)) // before a result closes it
		tx.State.Apply(r)
		tx.History.Apply(r.Event)
		for _, observe := range tx.observers {
			observe(tx, r, call)
		}
		switch e := r.Event.(type) {
		case session.Text, session.Reasoning, session.Mark, session.TaskStatus:
			continue // no one waits for these
		case session.Prompt, session.Command:
			tx.log.Touch(tx.State.Title, r.At)
		case session.Setting:
			if e.Name == fold.TitleSetting { // it keeps its place in the list
				tx.log.Touch(tx.State.Title, tx.log.Info().Updated)
			}
		}
		tx.Wake()
	}
	if tx.History.Outdated() {
		tx.refold()
	} else if slices.ContainsFunc(records, isSummary) {
		tx.takeSnapshot()
	}
}

func (tx *Tx) feed(records []session.Record) {
	for _, r := range records {
		tx.send(Item{Record: r})
	}
}

func (tx *Tx) send(item Item) {
	for _, f := range tx.feeds {
		f.Add(item)
	}
	for _, forward := range tx.forward {
		forward(tx, item)
	}
}
