package server

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

const (
	// drainTimeout is how long open calls may take after the end of input.
	drainTimeout = 3 * time.Second
	// flushTimeout is how long the client may take to read the last answers.
	flushTimeout = time.Second
)

// Serve serves one client, the principal "", on a stream of lines. At the end of input it answers what it
// has read, and gives open calls three seconds. It also returns when ctx ends or the client stops reading.
// Jobs keep running.
func Serve(ctx context.Context, b Backend, in io.Reader, out io.Writer) error {
	s := &stream{peer: newPeer(b, ""), out: jsonrpc.NewWriter(out)}
	calls, endCalls := context.WithCancel(ctx)
	reading, endReading := context.WithCancel(calls)
	// A client that has stopped reading must not hold up the end.
	unblock := context.AfterFunc(ctx, s.out.Refuse)
	defer unblock()

	s.feed.claim()
	s.work.Go(func() { s.feed.run(reading, s.out.Send) })
	pushToolChanges := s.toolChanges(envelope{})
	s.work.Go(func() { pushToolChanges(reading, s.sendUnasked) })
	jsonrpc.Dispatcher{Out: s.out, Open: &s.open, Handle: func(m jsonrpc.Message, _ jsonrpc.Responder) {
		if m.IsRequest() {
			s.serve(calls, reading, m)
		} else {
			s.receive(m)
		}
	}}.Run(reading, in)
	endReading()

	giveUp := time.AfterFunc(drainTimeout, endCalls)
	stopWriting := time.AfterFunc(drainTimeout+flushTimeout, s.out.Refuse)
	s.work.Wait()
	giveUp.Stop()
	stopWriting.Stop()
	endCalls()

	flush, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	s.out.Close(flush)
	return nil
}

// A stream is a client on stdio.
type stream struct {
	*peer
	out  *jsonrpc.Writer
	work sync.WaitGroup
	// downloading lets one log be open at a time.
	downloading sync.Mutex
}

func (s *stream) serve(calls, reading context.Context, m jsonrpc.Message) {
	r := s.newRequest(m, s.out.Send)
	var result any
	meta, err := metaOf(m)
	if err == nil {
		result, err = r.begin(calls, m.Method, meta)
	}
	if rest, ok := result.(wait); ok && err == nil {
		s.finish(calls, r, rest)
	} else if rest, ok := result.(subscription); ok {
		s.finish(reading, r, wait(rest))
	} else if open, ok := result.(download); ok {
		s.download(calls, r, open)
	} else {
		r.answer(result, err, s.deliver)
	}
}

func (s *stream) finish(ctx context.Context, r *request, rest wait) {
	ctx, done := s.open.Track(ctx, r.id)
	s.work.Go(func() {
		defer done()
		if result, err := rest(ctx); !withdrawn(ctx) {
			r.answer(result, err, s.deliver)
		}
	})
}

func (s *stream) download(ctx context.Context, r *request, open download) {
	ctx, done := s.open.Track(ctx, r.id)
	s.work.Go(func() {
		defer done()
		s.downloading.Lock()
		defer s.downloading.Unlock()
		if withdrawn(ctx) {
			return
		}
		answer, err := open(ctx)
		if err != nil {
			r.answer(nil, err, s.deliver)
			return
		}
		s.out.Stream(func(line io.Writer) { answer.write(ctx, line) })
	})
}

// sendUnasked pushes a message to a client that has sent initialize. A modern client must subscribe
// instead.
func (s *stream) sendUnasked(message any) {
	if s.handshake().version != "" {
		s.out.Send(message)
	}
}

func (s *stream) deliver(m jsonrpc.Message) { s.out.Send(m) }
