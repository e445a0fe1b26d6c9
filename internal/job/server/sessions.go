package server

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
)

// maxSessions is for each principal, so that none can push out another's.
const maxSessions = 256

// An httpSession is a client of the era before 2026-07-28. Its tasks outlive it.
type httpSession struct {
	*peer
	id   string
	life context.Context
	end  context.CancelFunc
}

type sessions struct {
	mu sync.Mutex
	of map[string][]*httpSession // by principal, the least recently used first
}

func (s *sessions) open(p *peer) *httpSession {
	opened := &httpSession{peer: p, id: rand.Text()}
	opened.life, opened.end = context.WithCancel(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.of[p.principal]
	if len(own) == maxSessions {
		// A session in the middle of a long call looks unused, but is not.
		i := max(0, slices.IndexFunc(own, (*httpSession).idle))
		own[i].end()
		own = slices.Delete(own, i, i+1)
	}
	s.of[p.principal] = append(own, opened)
	return opened
}

func (s *httpSession) idle() bool { return s.open.Len() == 0 }

// find returns nil for another principal's session too.
func (s *sessions) find(principal, id string) *httpSession {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.of[principal]
	i := slices.IndexFunc(own, func(s *httpSession) bool { return s.id == id })
	if i < 0 {
		return nil
	}
	found := own[i]
	s.of[principal] = append(slices.Delete(own, i, i+1), found)
	return found
}

func (s *sessions) close(closed *httpSession) {
	closed.end()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.of[closed.principal] = slices.DeleteFunc(s.of[closed.principal], func(s *httpSession) bool { return s == closed })
}
