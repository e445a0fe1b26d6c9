package dial

// maxNesting is the depth at which encoding/json gives up. The transport silently drops such a reply, and
// its call would wait until it times out.
const maxNesting = 10_000

// A nesting tracks the depth of each line of JSON in a stream.
type nesting struct {
	depth             int
	inString, escaped bool
}

func (n *nesting) tooDeep(data []byte) bool {
	for _, b := range data {
		switch {
		case b == '\n':
			*n = nesting{}
		case n.escaped:
			n.escaped = false
		case b == '"':
			n.inString = !n.inString
		case n.inString:
			n.escaped = b == '\\'
		case b == '{', b == '[' && n.depth > 0: // a message is an object, and other lines are noise
			n.depth++
			if n.depth > maxNesting {
				return true
			}
		case b == '}', b == ']':
			n.depth--
		}
	}
	return false
}
