package yarn

import (
	"bufio"
	"bytes"
	"io"
)

// Hadoop 3 follows each pair of memory and vcores with a list that repeats them, and those lists are
// most of a reply. No string can hold this text, as its quotes would be escaped.
const (
	repeatHead = `,"resource`
	// Searching for a rare first byte is several times faster.
	repeatRest = `Informations":{"resourceInformation":[`
	// longestRepeat is that of some 100 resource types. A longer one is left to the decoder.
	longestRepeat = 16 << 10
)

// lean reads JSON without those lists.
type lean struct {
	pieces *bufio.Scanner
	piece  []byte
}

func newLean(r io.Reader) *lean {
	pieces := bufio.NewScanner(r)
	pieces.Buffer(make([]byte, 4*longestRepeat), 4*longestRepeat)
	pieces.Split(splitAtRepeat)
	return &lean{pieces: pieces}
}

func (l *lean) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if len(l.piece) == 0 {
			if !l.pieces.Scan() {
				if err = l.pieces.Err(); err == nil {
					err = io.EOF
				}
				break
			}
			l.piece = l.pieces.Bytes()
		}
		copied := copy(p[n:], l.piece)
		n, l.piece = n+copied, l.piece[copied:]
	}
	return n, err
}

func splitAtRepeat(data []byte, atEOF bool) (advance int, piece []byte, err error) {
	upTo := func(end int) (int, []byte, error) {
		if end <= 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	}
	at := bytes.Index(data, []byte(repeatRest))
	if at < 0 && atEOF {
		return upTo(len(data))
	} else if at < 0 {
		return upTo(len(data) - len(repeatHead+repeatRest))
	}
	start, inside := at-len(repeatHead), at+len(repeatRest)
	if !bytes.HasSuffix(data[:at], []byte(repeatHead)) {
		return upTo(inside)
	}
	list := data[inside:min(len(data), inside+longestRepeat)]
	end := bytes.IndexByte(list, ']')
	switch cutShort := end < 0 || end == len(list)-1; {
	case cutShort && !atEOF && len(list) < longestRepeat:
		return upTo(start)
	case cutShort, !isFlatList(list[:end]), list[end+1] != '}':
		return upTo(inside)
	}
	return inside + end + len("]}"), data[:start], nil
}

// isFlatList reports whether the bracket after this text is the list's own: it holds no other list, and ends outside a string.
func isFlatList(text []byte) bool {
	return bytes.IndexByte(text, '[') < 0 && bytes.IndexByte(text, '\\') < 0 && bytes.Count(text, []byte(`"`))%2 == 0
}
