package store_test

import (
	"testing"

	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/job/store/storetest"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(*testing.T) storetest.Opener {
		return func(t *testing.T, state string, _ store.Hooks) store.Store {
			s, err := store.OpenSQLite(t.Context(), state)
			if err != nil {
				t.Fatal(err)
			}
			return s
		}
	})
}
