// Package postgres is the job store for many machines, on PostgreSQL and River.
//
// River queues, delivers and runs the maintenance. It may deliver a task twice, so a task starts only when
// its own row changes from queued to owned, which is never reversed.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"

	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/redact"
)

// queryTimeout is how long one exchange with the database may take. A cut connection gives no error of its
// own.
const queryTimeout = 5 * time.Second

// Options describe one process's use of the store.
type Options struct {
	Address string
	// State is the state folder, which identifies the machine.
	State string
	// Lease is how long this machine may be silent before its tasks count as lost.
	Lease time.Duration
	Hooks store.Hooks
}

// A Store implements [store.Store].
type Store struct {
	*tasks
	*logs
	*claims

	pool  *pgxpool.Pool
	river *river.Client[pgx.Tx]
	hooks store.Hooks
	// background has the goroutines that Join starts.
	background *lifetime.Group
}

// Open connects, and brings the schema up to date.
func Open(ctx context.Context, opts Options) (*Store, error) {
	pool, err := connect(ctx, opts.Address)
	if err != nil {
		return nil, err
	}
	s, err := open(ctx, pool, opts)
	if err != nil {
		pool.Close()
		config := pool.Config().ConnConfig
		return nil, fmt.Errorf("open the store %q on %s:%d: %s", config.Database, config.Host, config.Port, redact.String(err.Error()))
	}
	return s, nil
}

func connect(ctx context.Context, address string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(address)
	if err != nil || splitsPassword(address) { // its text would quote the address
		return nil, errors.New("the store's address cannot be read; write postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
			"with signs in the password percent-encoded, and check its options and the files that they name")
	}
	redact.Secret(config.ConnConfig.Password)
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, queryTimeout)
	config.PingTimeout = queryTimeout / 2
	config.ConnConfig.Tracer, config.AfterConnect = deadlines{}, dropAbandoned
	if !strings.Contains(address, "pool_max_conns") {
		config.MaxConns = 8
	}
	return pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
}

// splitsPassword reports whether an unescaped @ or / in the password would make the rest of it parse as
// the host or the database, which errors show.
func splitsPassword(address string) bool {
	_, rest, _ := strings.Cut(address, "://")
	login := rest[:max(strings.LastIndex(rest, "@"), 0)]
	_, password, _ := strings.Cut(login, ":")
	return strings.ContainsAny(password, "@/")
}

func open(ctx context.Context, pool *pgxpool.Pool, opts Options) (*Store, error) {
	service, err := migrate(ctx, pool)
	if err != nil {
		return nil, err
	}
	s := &Store{pool: pool, hooks: opts.Hooks}
	db := database{pool}
	// Two services that share a machine keep their runners apart.
	folder := filepath.Join(opts.State, "jobs", "services", service)
	s.logs = &logs{db: db, folder: filepath.Join(folder, "runs")}
	s.claims = &claims{
		db: db, logs: s.logs, liveness: store.NewLiveness(opts.State), claimable: opts.Hooks.Claimable,
		machine: &machine{db: db, folder: folder, lease: opts.Lease},
	}
	s.river, err = newRiver(pool, s.claims, &maintenance{db: db, claims: s.claims, lost: opts.Hooks.Lost})
	if err != nil {
		return nil, err
	}
	s.tasks, s.claims.queue = &tasks{db: db, queue: s.river}, s.river
	s.background = lifetime.NewGroup(context.WithoutCancel(ctx))
	return s, nil
}

func (s *Store) Join(ctx context.Context, offer store.Offer) error {
	if err := s.join(ctx, offer); err != nil {
		return err
	}
	s.background.Go(func() { s.machine.keepLease(s.background.Context()) })
	s.background.Go(func() { listen(s.background.Context(), s.pool, s.hooks.Changed) })
	return s.river.Start(s.background.Context())
}

// Expire does nothing: River runs the maintenance, on any server.
func (s *Store) Expire(context.Context) error { return nil }

func (s *Store) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	s.handBack(ctx)
	_ = s.river.Stop(ctx) // the maintenance job redelivers what is interrupted here
	s.background.Stop()
	s.pool.Close()
	return s.liveness.Leave()
}
