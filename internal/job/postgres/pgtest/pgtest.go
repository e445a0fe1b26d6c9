//go:build unix

// Package pgtest starts a PostgreSQL of a test's own, on loopback. Its programs must be on PATH.
package pgtest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Password is that of the user belay.
const Password = "a-password-of-the-test"

// A Server is a PostgreSQL that ends with its test.
type Server struct {
	// Port is on 127.0.0.1.
	Port int

	t         testing.TB
	folder    string
	databases atomic.Int32
}

// nobody is the user that runs the server when the test is root, which PostgreSQL refuses.
const nobody = 65534

// Start makes a server, and waits until it takes connections.
func Start(t testing.TB) *Server {
	folder, err := os.MkdirTemp("", "belay-pg-") // the user nobody cannot enter the test's own folder
	s := &Server{t: t, folder: folder}
	s.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	s.must(os.WriteFile(filepath.Join(folder, "password"), []byte(Password), 0o644))
	if os.Geteuid() == 0 {
		s.must(os.Chown(folder, nobody, nobody))
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.Port = free.Addr().(*net.TCPAddr).Port
	s.must(free.Close())
	s.must(s.run("initdb", "--no-sync", "--auth=password", "--pwfile=password", "--username=belay", "--encoding=UTF8", "--locale=C"))
	s.Up()
	t.Cleanup(func() { _ = s.run("pg_ctl", "stop", "--mode=immediate") }) // it may be down
	return s
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) run(program string, args ...string) error {
	cmd := exec.Command(program, append([]string{"-D", "data"}, args...)...)
	cmd.Dir = s.folder
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	return nil
}

// Up starts the server after [Server.Crash].
func (s *Server) Up() {
	s.t.Helper()
	s.must(s.run("pg_ctl", "start", "--wait", "--log=log", "-o", fmt.Sprintf("-h 127.0.0.1 -p %d -k %s", s.Port, s.folder)))
}

// Crash stops the server without a checkpoint.
func (s *Server) Crash() {
	s.t.Helper()
	s.must(s.run("pg_ctl", "stop", "--wait", "--mode=immediate"))
}

func (s *Server) address(database string) string {
	return fmt.Sprintf("postgres://belay:%s@127.0.0.1:%d/%s?sslmode=disable", Password, s.Port, database)
}

// Database makes an empty database, and returns its address.
func (s *Server) Database(t testing.TB) string {
	name := fmt.Sprint("test", s.databases.Add(1))
	Exec(t, s.address("postgres"), "CREATE DATABASE "+name)
	return s.address(name)
}

// Exec runs statements in the database at an address.
func Exec(t testing.TB, address, statements string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), address)
	if err == nil {
		_, err = conn.Exec(t.Context(), statements)
		err = errors.Join(err, conn.Close(t.Context()))
	}
	if err != nil {
		t.Fatal(err)
	}
}
