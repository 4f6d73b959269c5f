package manifest

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"regexp"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// maxJSONDepth bounds the recursion of everything that walks a JSON value.
const maxJSONDepth = 500

// jsonReader cuts a text into values for gjson, and checks it in the same pass. Left
// to itself, gjson reads past damage without a word, and rereads a value at each level.
type jsonReader struct {
	data      []byte
	at, depth int
	damaged   bool
}

func newJSONReader(data []byte) *jsonReader {
	return &jsonReader{data: bytes.TrimPrefix(data, []byte("\ufeff"))}
}

// valid reports whether what was read is JSON, and all of the text.
func (r *jsonReader) valid() bool {
	r.peek()
	return !r.damaged && r.at == len(r.data)
}

func (r *jsonReader) fail() { r.damaged, r.at = true, len(r.data) }

// peek passes white space, and returns the next byte, or 0 at the end.
func (r *jsonReader) peek() byte {
	for ; r.at < len(r.data); r.at++ {
		if c := r.data[r.at]; c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t') {
			return c
		}
	}
	return 0
}

// spanOf returns the text of the value that read consumes.
func (r *jsonReader) spanOf(read func()) string {
	r.peek()
	start := r.at
	read()
	if r.damaged {
		return ""
	}
	return asText(r.data[start:r.at])
}

// asText spares a copy of bytes that will not change.
func asText(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

func (r *jsonReader) value() gjson.Result { return gjson.Parse(r.spanOf(r.skip)) }

// keys goes through an object, and passes over any other value. The loop must consume each key's value.
func (r *jsonReader) keys() iter.Seq[string] {
	return func(yield func(string) bool) {
		if r.peek() != '{' {
			r.skip()
			return
		}
		for more := r.enter('}'); more; more = r.advance('}') {
			key := gjson.Parse(r.spanOf(r.skipString)).Str
			r.skipColon()
			if !yield(key) {
				return
			}
		}
	}
}

// enter opens an object or an array, and reports whether it has an item.
func (r *jsonReader) enter(closer byte) bool {
	r.at++
	r.depth++
	if r.depth > maxJSONDepth {
		r.fail()
	}
	return r.peek() != closer || r.advance(closer)
}

// advance reports whether another item follows.
func (r *jsonReader) advance(closer byte) bool {
	switch r.peek() {
	case ',':
		r.at++
		return true
	case closer:
		r.at++
	default:
		r.fail()
	}
	r.depth--
	return false
}

func (r *jsonReader) skip() {
	switch r.peek() {
	case '"':
		r.skipString()
	case '{':
		for more := r.enter('}'); more; more = r.advance('}') {
			r.skipString()
			r.skipColon()
			r.skip()
		}
	case '[':
		for more := r.enter(']'); more; more = r.advance(']') {
			r.skip()
		}
	default:
		r.skipScalar()
	}
}

func (r *jsonReader) skipColon() {
	if r.peek() == ':' {
		r.at++
	} else {
		r.fail()
	}
}

func (r *jsonReader) skipScalar() {
	switch rest := r.data[r.at:]; {
	case len(rest) >= 4 && (string(rest[:4]) == "null" || string(rest[:4]) == "true"):
		r.at += 4
	case len(rest) >= 5 && string(rest[:5]) == "false":
		r.at += 5
	default:
		number := rest[:len(rest)-len(bytes.TrimLeft(rest, "0123456789+-.eE"))]
		r.at += len(number)
		if !gjson.ValidBytes(number) {
			r.fail()
		}
	}
}

func (r *jsonReader) skipString() {
	if r.peek() != '"' {
		r.fail()
		return
	}
	data := r.data
	for i := r.at + 1; i < len(data); {
		if i+8 <= len(data) {
			plain := plainBytes(binary.LittleEndian.Uint64(data[i:]))
			i += plain
			if plain == 8 {
				continue
			}
		}
		switch c := data[i]; {
		case c == '"':
			r.at = i + 1
			return
		case c == '\\' && isEscape(data[i+1:]):
			i += 2
		case c == '\\' || c < ' ':
			i = len(data)
		default:
			i++
		}
	}
	r.fail()
}

// plainBytes counts those of eight bytes that come before a quote, a backslash or a control character.
func plainBytes(word uint64) int {
	const each, highBits = 0x0101010101010101, 0x8080808080808080
	// A byte that goes below zero sets its high bit. It may spoil the bytes after it, but none before.
	special := ((word ^ '"'*each) - each) | ((word ^ '\\'*each) - each) | (word - ' '*each)
	return bits.TrailingZeros64(special&^word&highBits) / 8
}

func isEscape(after []byte) bool {
	if len(after) >= 5 && after[0] == 'u' {
		return len(bytes.TrimLeft(after[1:5], "0123456789abcdefABCDEF")) == 0
	}
	return len(after) > 0 && (after[0] == 'n' || strings.IndexByte(`"\/bfrt`, after[0]) >= 0)
}

var stringOrInfinity = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|Infinity`)

// withJSONInfinity spells as a number what Python writes for YAML's .inf, which is not JSON.
func withJSONInfinity(data []byte) []byte {
	if !bytes.Contains(data, []byte("Infinity")) {
		return data
	}
	return stringOrInfinity.ReplaceAllFunc(data, func(token []byte) []byte {
		if token[0] == 'I' {
			return []byte("1e999")
		}
		return token
	})
}
