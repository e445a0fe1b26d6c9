package config

import (
	"os"
	"path/filepath"
)

// refusal is the prefix of the digest of a content that the user refused.
const refusal = "no "

// AnswerFile is where the user's answer about a project's file is kept.
func (d Dirs) AnswerFile(f ProjectFile) string {
	return filepath.Join(d.State, "trust", digest([]byte(f.Path))[:24])
}

// Trusts reports whether the user has agreed to this content at this path.
func (d Dirs) Trusts(f ProjectFile) bool { return d.answer(f) == f.Digest() }

// Trust records that the user trusts this content at this path.
func (d Dirs) Trust(f ProjectFile) error { return d.keepAnswer(f, f.Digest()) }

// Refuses reports whether the user has said no to this content of another editor's file.
func (d Dirs) Refuses(f ProjectFile) bool { return f.Foreign() && d.answer(f) == refusal+f.Digest() }

// Refuse records that the user has refused this content.
func (d Dirs) Refuse(f ProjectFile) error { return d.keepAnswer(f, refusal+f.Digest()) }

func (d Dirs) answer(f ProjectFile) string {
	data, _ := os.ReadFile(d.AnswerFile(f)) // then the user is asked
	return string(data)
}

func (d Dirs) keepAnswer(f ProjectFile, answer string) error {
	if err := os.MkdirAll(filepath.Dir(d.AnswerFile(f)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(d.AnswerFile(f), []byte(answer), 0o600)
}
