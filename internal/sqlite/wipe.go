package sqlite

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"slices"
)

// Wipe overwrites the stale copies of rows that SQLite leaves in a page when it moves rows between pages.
// secure_delete misses those, so they would outlast the row's deletion. VACUUM would remove them too, but
// it needs twice the file's space, and locks all writers out while it rewrites the file. Wipe reads
// the whole file, and then writes only the few pages that need it. It does both in short steps, so that writers go on.
func Wipe(ctx context.Context, db *sql.DB) error {
	const batchSize = 64 // pages, so that it needs little free space
	stale, err := stalePages(ctx, db)
	if err != nil || len(stale) == 0 {
		return err
	}
	for batch := range slices.Chunk(stale, batchSize) {
		err := Transact(ctx, db, func(tx *sql.Tx) (err error) {
			for i := 0; i < len(batch) && err == nil; i++ {
				err = wipePage(ctx, tx, batch[i])
			}
			return err
		})
		if err != nil {
			return err
		}
		// Unlike [Checkpoint], this does not lock the writers out while it waits for a reader.
		if _, err := db.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)"); err != nil {
			return Advise(err)
		}
	}
	return Checkpoint(ctx, db)
}

// stalePages returns the pages that need wiping. One query for the whole file would keep this process's only
// connection from its writers, and make another's [Checkpoint] wait with the lock for writing.
func stalePages(ctx context.Context, db *sql.DB) (stale []int64, _ error) {
	const step = 256 // pages
	// sqlite_dbpage can look up one page, but reads the whole file for a range.
	const query = `WITH RECURSIVE wanted (number) AS (SELECT ?1 UNION ALL SELECT number + 1 FROM wanted LIMIT ?2)
		SELECT pgno, data FROM wanted CROSS JOIN sqlite_dbpage ON pgno = number`
	note := func(rows *sql.Rows) (number int64, err error) {
		var page sql.RawBytes
		if err = rows.Scan(&number, &page); err == nil && hasStaleBytes(page) {
			stale = append(stale, number)
		}
		return number, err
	}
	for first := 1; ; first += step {
		if read, err := Collect(ctx, db, note, query, first, step); err != nil || len(read) < step {
			return stale, err
		}
	}
}

// wipePage reads the page again, since another process may have changed or removed it.
func wipePage(ctx context.Context, tx *sql.Tx, number int64) error {
	var page []byte
	err := tx.QueryRowContext(ctx, "SELECT data FROM sqlite_dbpage WHERE pgno = ?", number).Scan(&page)
	if errors.Is(err, sql.ErrNoRows) || err == nil && !hasStaleBytes(page) {
		return nil
	}
	if err != nil {
		return err
	}
	clear(unallocated(page))
	_, err = tx.ExecContext(ctx, "UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?", page, number)
	return err
}

func hasStaleBytes(page []byte) bool {
	return slices.ContainsFunc(unallocated(page), func(b byte) bool { return b != 0 })
}

// unallocated returns the unused space between the cell pointers and the cells of a table's leaf, and nil for any other page.
// See "B-tree Pages" in https://www.sqlite.org/fileformat.html.
//
// The first byte is enough to tell a leaf. In a pointer map it is at most 5. An overflow page and a trunk of the free list start with
// a page number, whose first byte is that high only in a file of over 800 GB.
func unallocated(page []byte) []byte {
	const tableLeaf, headerSize = 0x0d, 8
	if len(page) < headerSize || page[0] != tableLeaf {
		return nil
	}
	cells, contentStart := int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if pointersEnd := headerSize + 2*cells; pointersEnd <= contentStart && contentStart <= len(page) {
		return page[pointersEnd:contentStart]
	}
	return nil
}
