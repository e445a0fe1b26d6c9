package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// Files are what single sessions keep beside the database.
type Files struct{ root string }

// Folder returns where a session keeps files. It is made by whoever needs it.
func (f Files) Folder(id string) string { return filepath.Join(f.root, "sessions", id) }

func (f Files) snapshotFile(id string) string { return filepath.Join(f.root, "snapshots", id+".json") }

func (f Files) spillFile(id string) string {
	return filepath.Join(f.root, "spill", filepath.Base(id)+".jsonl")
}

// spilledIDs returns the sessions that have a spill file.
func (f Files) spilledIDs() (ids []string) {
	files, _ := os.ReadDir(filepath.Dir(f.spillFile("any"))) // there is seldom such a folder
	for _, file := range files {
		ids = append(ids, strings.TrimSuffix(file.Name(), ".jsonl"))
	}
	return ids
}

func (f Files) removeFiles(id string) (err error) {
	checkpoints, undone := filepath.Join(f.root, "checkpoints", id), filepath.Join(f.root, "undone", id) // package undo writes these
	for _, path := range []string{f.Folder(id), checkpoints, undone, f.snapshotFile(id), f.spillFile(id)} {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}
