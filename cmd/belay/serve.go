package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/gateway"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/sockets"
	"github.com/belay/belay/internal/ui/view"
)

type serveFlags struct{ address, cert, key string }

func serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve your sessions to phones and browsers, with ACP over WebSocket", Args: cobra.NoArgs,
		Long: `Serve your sessions to phones and browsers, with ACP over WebSocket at /acp.
Clients need the token: BELAY_TOKEN, or else one that is made once and kept in a private file.
That token is as good as your shell. Whoever has it can run any command as you.`,
		Example: "  belay serve\n  belay serve --listen 0.0.0.0:7420 --tls-cert cert.pem --tls-key key.pem",
		RunE:    f.serve,
	}
	cmd.Flags().StringVar(&f.address, "listen", "127.0.0.1:7420", "listen on this `address`; any but loopback needs TLS")
	cmd.Flags().StringVar(&f.cert, "tls-cert", "", "`path` of the certificate chain, as PEM")
	cmd.Flags().StringVar(&f.key, "tls-key", "", "`path` of the certificate's key, as PEM")
	completeFlag(cmd, "listen", cobra.NoFileCompletions)
	completeFlag(cmd, "tls-cert", completeFiles)
	completeFlag(cmd, "tls-key", completeFiles)
	return cmd
}

func (f *serveFlags) serve(cmd *cobra.Command, _ []string) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	dirs, err := config.DefaultDirs()
	if err != nil {
		return err
	}
	token, source, err := gateway.LoadToken(dirs.State)
	if err != nil {
		return err
	}
	redact.Secret(token)
	if err := os.Unsetenv(gateway.TokenVariable); err != nil { // hosts and their commands must not inherit it
		return err
	}
	listener, scheme, err := f.listen(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "belay: serving %s://%s%s\n", scheme, listener.Addr(), gateway.Path)
	fmt.Fprintf(os.Stderr, "belay: the token is in %s, and is as good as your shell\n", view.Line(source))
	if !gateway.FitsBrowsers(token) {
		fmt.Fprintln(os.Stderr, "belay: browsers cannot send this token, since it has a sign such as / or =; letters and digits work")
	}
	return gateway.New(token, func() (*net.UnixConn, error) { return startHost(cmd, "") }).Serve(ctx, listener)
}

func (f *serveFlags) listen(ctx context.Context) (_ net.Listener, scheme string, _ error) {
	address, isLoopback, err := sockets.ParseAddress(f.address)
	switch {
	case err != nil:
		return nil, "", usageError{fmt.Errorf("--listen: %w", err)}
	case (f.cert == "") != (f.key == ""):
		return nil, "", usageError{errors.New("--tls-cert and --tls-key go together")}
	case f.cert == "" && !isLoopback:
		return nil, "", usageError{fmt.Errorf("on %s the token would cross the network in the clear; add --tls-cert and --tls-key, or listen on loopback behind SSH or a proxy", f.address)}
	case f.cert == "":
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		return listener, "ws", err
	}
	cert, err := tls.LoadX509KeyPair(f.cert, f.key)
	if err != nil {
		return nil, "", usageError{fmt.Errorf("read --tls-cert and --tls-key: %w", err)}
	}
	listener, err := tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{cert}})
	return listener, "wss", err
}
