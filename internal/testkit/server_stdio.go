package testkit

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
)

const bridgeFlag = "-testkit.bridge"

// Command returns the program and arguments that reach the server on stdio, or
// nil if it is on HTTP. The program is the test binary, as a bridge.
func (s *Server) Command() []string {
	if s.HTTP {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return []string{self, bridgeFlag, s.listener.Addr().String()}
}

// Processes counts the stdio server's live processes.
func (s *Server) Processes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.links
}

// bridge joins stdio to the server in the test, until either side ends.
func bridge(address string) (exitCode int) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	go func() { // ends with the process
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.Close()
	}()
	_, _ = io.Copy(os.Stdout, conn)
	return 0
}

func (s *Server) listenForBridges(ctx context.Context) (err error) {
	if s.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = s.listener.Close() })
	s.serving.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if err != nil {
				return
			}
			s.serving.Go(func() { s.serveBridge(ctx, conn) })
		}
	})
	return nil
}

func (s *Server) serveBridge(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	s.countLink(1)
	defer s.countLink(-1)

	send := func(m message) bool {
		_, err := conn.Write(m.line())
		return err == nil
	}
	s.mu.Lock()
	s.newest = send
	s.mu.Unlock()
	for lines := bufio.NewReader(conn); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		x, err := readExchange(line)
		if err != nil {
			send(message{ID: encode(nil), Error: &RPCError{Code: -32700, Message: err.Error()}})
			continue
		}
		x.send = send
		s.serving.Go(func() {
			if response := s.answer(ctx, x); response != nil {
				send(*response)
			}
		})
	}
}

func (s *Server) countLink(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links += change
}
