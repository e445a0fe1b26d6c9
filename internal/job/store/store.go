// Package store defines what the job server needs from a database. [SQLite] implements it for one machine,
// and package postgres for many. Both pass package storetest.
package store

import (
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/process/runner"
)

// A Store is the state that servers share. Each method is atomic among all of them, and durable when it
// returns. One that cannot reach its database fails with [job.ErrUnavailable].
//
// A server holds a worker for a task from Claim or Adopt until Release.
type Store interface {
	// Add queues a task, or fails with [job.ErrFull].
	Add(ctx context.Context, r Record, limit Limits) error
	// Get fails with [job.ErrNoTask], also for a task that has expired.
	Get(ctx context.Context, id string) (Record, error)
	// List returns a page, newest first. A bad cursor is [job.ErrArguments].
	List(ctx context.Context, of Filter, cursor string) (page []Record, next string, err error)
	// Update changes a task unless it has ended, and returns the task afterwards.
	Update(ctx context.Context, id string, change func(*Record)) (Record, error)
	// Depth counts a source's tasks that wait, and all that hold a worker.
	Depth(ctx context.Context, source string) (Depth, error)

	// Join registers this process as a server. It must be called before the methods below.
	Join(ctx context.Context, offer Offer) error
	// Claim takes a queued task that fits the offer, if the machine has a free worker. If it finds none,
	// [Hooks.Claimable] or NextPoll says when to try again.
	Claim(ctx context.Context, offer Offer) (r Record, ok bool, err error)
	// Adopt takes over the workers of this machine's servers that have died.
	Adopt(ctx context.Context, source string) ([]Record, error)
	Release(ctx context.Context, id string) error
	// Requeue is Release for a task that is sure not to have begun. Unless it has ended, it is queued
	// again, with this message. Repeating it does no harm, even after a new claim.
	Requeue(ctx context.Context, claimed Record, message string) error
	// Expire removes expired tasks with their logs, unless the store does that by itself.
	Expire(ctx context.Context) error
	// NextPoll says when to call Claim, Adopt and Expire again. It is zero if nothing is due.
	NextPoll(ctx context.Context, source string) (time.Time, error)

	// RunFolder returns the folder of a task's runner on this machine.
	RunFolder(id string) string
	// ShareLog makes a command's output readable for every server, from an offset up to
	// a status. It returns the next offset. Sharing a part again does no harm.
	ShareLog(ctx context.Context, id string, status runner.Status, from int64) (int64, error)
	// OpenLog returns the output that has been shared, as it was printed.
	OpenLog(ctx context.Context, id string) (io.ReadCloser, error)

	Close() error
}

// Hooks are a store's callbacks into its server. None may block, and none is nil.
type Hooks struct {
	// Changed says that another server may have changed a task.
	Changed   func(id string)
	Claimable func()
	// Lost reports a task that the store has failed because its machine has gone.
	Lost func(Record)
}

// Limits are a machine's number of workers, and how many tasks of a source may wait. A task for which a
// worker is free does not count as waiting.
type Limits struct{ Workers, Queue int }

// Full returns the error of a task that does not fit.
func (l Limits) Full() error {
	return fmt.Errorf("%w (workers: %d, queue: %d); the job was not started, so try again later", job.ErrFull, l.Workers, l.Queue)
}

// An Offer describes the tasks that a server accepts.
type Offer struct {
	Source  string
	Workers int
	// RunsOn holds the sorted labels of each job that this machine can run.
	RunsOn [][]string
}

// A Filter picks a principal's tasks of one source, or with Everyone all of that source.
type Filter struct {
	Source, Principal string
	Everyone          bool
}

// Depth is how many tasks wait, and how many run.
type Depth struct{ Queued, Running int }

// PageSize is how many tasks a page of a list has.
const PageSize = 50

// ParseCursor returns the Seq below which a page starts.
func ParseCursor(cursor string) (int64, error) {
	if cursor == "" {
		return math.MaxInt64, nil
	}
	before, err := strconv.ParseInt(cursor, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: %q is not a cursor of this list", job.ErrArguments, cursor)
	}
	return before, nil
}

// Page cuts up to PageSize+1 records to a page, and returns the cursor of the next.
func Page(found []Record) (page []Record, next string) {
	if len(found) <= PageSize {
		return found, ""
	}
	return found[:PageSize], strconv.FormatInt(found[PageSize-1].Seq, 10)
}
