package server

import (
	"context"
	"slices"
	"sync"
)

// maxSessions is for each principal, so that none can push out another's.
const maxSessions = 256

// An httpSession is this server's part of a legacy client's session: the requests and the stream that are
// open here. Its tasks outlive it.
type httpSession struct {
	*peer
	life context.Context
	end  context.CancelFunc
}

// sessions is only a cache: a session that it lacks is made again from its ID.
type sessions struct {
	backend Backend

	mu sync.Mutex
	of map[string][]*httpSession // by principal, the least recently used first
}

// find returns nil for another principal's session, and for one that its client ended here.
func (s *sessions) find(principal string, id sessionID) *httpSession {
	agreed, ok := id.protocol(principal)
	if !ok {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.of[principal]
	var found *httpSession
	if i := slices.IndexFunc(own, func(s *httpSession) bool { return s.session == id }); i >= 0 {
		found = own[i]
		own = slices.Delete(own, i, i+1)
	} else {
		found = &httpSession{peer: newPeer(s.backend, principal)}
		found.session, found.agreed = id, agreed
		found.life, found.end = context.WithCancel(context.Background())
	}
	if len(own) == maxSessions {
		// A session in the middle of a long call looks unused, but is not.
		i := max(0, slices.IndexFunc(own, (*httpSession).idle))
		own[i].end()
		own = slices.Delete(own, i, i+1)
	}
	s.of[principal] = append(own, found)
	if found.life.Err() != nil {
		return nil
	}
	return found
}

func (s *httpSession) idle() bool { return s.open.Len() == 0 }
