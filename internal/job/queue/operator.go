package queue

import (
	"context"
	"io"

	"github.com/belay/belay/internal/job/store"
)

// An Operator sees and cancels every principal's tasks, and runs none.
type Operator struct {
	records *records
	source  string
}

// OpenOperator opens the store that a server with these options has.
func OpenOperator(ctx context.Context, opts Options) (*Operator, error) {
	rs, err := openRecords(ctx, &opts, func() {})
	if err != nil {
		return nil, err
	}
	return &Operator{rs, opts.Source}, nil
}

// List returns a page, newest first.
func (o *Operator) List(ctx context.Context, cursor string) (page []store.Record, next string, err error) {
	return o.records.List(ctx, store.Filter{Source: o.source, Everyone: true}, cursor)
}

// Log returns a command's output so far, as valid UTF-8.
func (o *Operator) Log(ctx context.Context, id string) (io.ReadCloser, error) {
	r, err := o.records.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	return o.records.log(ctx, r)
}

// Cancel returns the task, and whether it had ended before.
func (o *Operator) Cancel(ctx context.Context, id string) (r store.Record, late bool, err error) {
	return o.records.cancel(ctx, id)
}

// Close closes the store.
func (o *Operator) Close() error { return o.records.Close() }
