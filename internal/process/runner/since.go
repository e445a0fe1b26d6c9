package runner

import (
	"bytes"
	"os"
)

// Since returns the output from offset up to a status, but at most its last limit bytes. skipped counts
// the bytes before data that are over the limit or were not kept. After a skip, data starts at a whole
// line.
func (r *Run) Since(status Status, offset, limit int64) (data []byte, skipped int64) {
	tailStart := status.Size - int64(len(status.Tail))
	from := min(max(offset, status.Size-limit), status.Size)
	if from < tailStart {
		data = r.readLog(from, tailStart)
	}
	data = append(data, status.Tail[max(from-tailStart, 0):]...)
	if int64(len(data)) < status.Size-offset {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	return data, max(status.Size-offset-int64(len(data)), 0)
}

// readLog returns nil unless the log has the whole range.
func (r *Run) readLog(from, to int64) []byte {
	f, err := os.Open(r.LogPath())
	if err != nil {
		return nil
	}
	defer f.Close()
	data := make([]byte, to-from)
	if _, err := f.ReadAt(data, from); err != nil {
		return nil
	}
	return data
}

// Ends returns the output from offset up to a status. If that is more than twice the limit, or more than
// was kept, it returns the two ends and the size of the gap between them.
func (r *Run) Ends(status Status, offset, limit int64) (head []byte, gap int64, tail []byte) {
	if status.Size-offset <= 2*limit {
		limit = status.Size
	}
	tail, gap = r.Since(status, offset, limit)
	if gap > 0 {
		head = r.readLog(offset, max(min(offset+min(gap, limit), MaxLog), offset))
	}
	return head, gap - int64(len(head)), tail
}
