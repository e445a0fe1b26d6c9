package host

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/process/runner/launcher"
)

// Start runs this program with args, which make it call [Serve], outside the process
// tree. It returns a connection to that host. variables add to its environment, and
// what it prints goes to stderr.
func Start(args, variables []string, stderr io.Writer) (*net.UnixConn, error) {
	// The host gets pipes of its own, since the editor's must close when this process exits.
	hostOut, outWriter, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("start a host: %w", err)
	}
	defer hostOut.Close()
	hostErr, errWriter, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start a host: %w", err), outWriter.Close())
	}
	copied := make(chan struct{})
	go func() { // it ends with the host or with this process
		defer close(copied)
		defer hostErr.Close()
		_, _ = io.Copy(stderr, hostErr)
	}()
	cmd := exec.Command(launcher.Self(), append([]string{launcher.Marker}, args...)...)
	cmd.Stdout, cmd.Stderr = outWriter, errWriter
	cmd.Env = append(os.Environ(), variables...)
	proc.Detach(cmd)
	if err := errors.Join(cmd.Start(), outWriter.Close(), errWriter.Close()); err != nil {
		return nil, fmt.Errorf("start a host: %w", err)
	}
	_ = cmd.Wait() // if the launcher has failed, the read below does too
	socket, err := bufio.NewReader(hostOut).ReadString('\n')
	if err != nil {
		<-copied // the host's stderr says why
		return nil, errors.New("the host has exited at its start")
	}
	return Dial(strings.TrimSuffix(socket, "\n"))
}

// Dial connects to a host.
func Dial(socket string) (*net.UnixConn, error) {
	return net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
}

// drainTimeout is how long a host gets to answer what an editor sent before it left.
const drainTimeout = 4500 * time.Millisecond

// Relay copies between an editor and its host until either disconnects or ctx ends. It fails if the host
// disconnects first.
func Relay(ctx context.Context, conn *net.UnixConn, in io.Reader, out io.Writer) error {
	defer conn.Close()
	leaving, leave := context.WithCancel(ctx)
	defer leave()
	go func() { // a Read that is pending on in is not waited for
		if pump(conn, in) == nil {
			leave()
		}
	}()
	ended := make(chan error, 1)
	go func() { ended <- pump(out, conn) }()
	select {
	case err := <-ended:
		if err == nil && leaving.Err() == nil {
			return errors.New("the host has ended; open the session again, and its turn goes on")
		}
	case <-leaving.Done():
		_ = conn.CloseWrite()
		select {
		case <-ended: //nolint:errcheck // the editor has gone
		case <-time.After(drainTimeout):
		}
	}
	return nil
}

// pump copies until reading ends for any reason. It returns only write errors.
func pump(to io.Writer, from io.Reader) error {
	buffer := make([]byte, 64<<10)
	for {
		n, readErr := from.Read(buffer)
		if _, err := to.Write(buffer[:n]); n > 0 && err != nil {
			return err
		}
		if readErr != nil {
			return nil
		}
	}
}
