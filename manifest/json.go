package manifest

import (
	"bytes"
	"iter"
	"regexp"
	"strings"
	"unsafe"

	"encoding/json/jsontext"

	"github.com/tidwall/gjson"
)

// maxJSONDepth bounds the recursion of everything that walks a JSON value.
const maxJSONDepth = 500

const jsonSpace = " \t\r\n"

// Python reads repeated keys and lone surrogates, and writes the latter.
var asPythonReads = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// jsonReader cuts a text into values for gjson, and checks it in the same pass. Left
// to itself, gjson reads past damage without a word, and rereads a value at each level.
type jsonReader struct {
	data    []byte
	decoder *jsontext.Decoder
	damaged bool
}

func newJSONReader(data []byte) *jsonReader {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	return &jsonReader{data: data, decoder: newDecoder(data)}
}

// newDecoder gives jsontext a bytes.Buffer, which it reads in place.
func newDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), asPythonReads...)
}

// valid reports whether what was read is JSON, and all of the text.
func (r *jsonReader) valid() bool {
	return !r.damaged && len(bytes.TrimLeft(r.data[r.decoder.InputOffset():], jsonSpace)) == 0
}

// spanOf returns the text of the value that read consumes.
func (r *jsonReader) spanOf(read func()) string {
	start := r.decoder.InputOffset()
	read()
	if r.damaged {
		return ""
	}
	return strings.TrimLeft(asText(r.data[start:r.decoder.InputOffset()]), jsonSpace+":,")
}

// asText spares a copy of bytes that will not change.
func asText(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

func (r *jsonReader) value() gjson.Result { return gjson.Parse(r.raw()) }

func (r *jsonReader) skip() { r.raw() }

// raw returns the text of the next value or key.
func (r *jsonReader) raw() string {
	if r.damaged {
		return ""
	}
	value, err := r.decoder.ReadValue()
	if err != nil || nestsDeeperThan(value, maxJSONDepth-r.decoder.StackDepth()) {
		r.damaged = true
		return ""
	}
	// The decoder's own slice is good only until its next call.
	end := int(r.decoder.InputOffset())
	return asText(r.data[end-len(value) : end])
}

// keys goes through an object, and passes over any other value. The loop must consume each key's value.
func (r *jsonReader) keys() iter.Seq[string] {
	return func(yield func(string) bool) {
		if r.damaged || r.decoder.PeekKind() != '{' {
			r.skip()
			return
		}
		r.skipBrace()
		for !r.damaged && r.decoder.PeekKind() != '}' {
			if !yield(r.value().Str) {
				return
			}
		}
		r.skipBrace()
	}
}

func (r *jsonReader) skipBrace() {
	if _, err := r.decoder.ReadToken(); err != nil {
		r.damaged = true
	}
}

// nestsDeeperThan applies a limit to a valid value, since jsontext's own cannot be set.
func nestsDeeperThan(value jsontext.Value, limit int) bool {
	// Nearly every value has too few brackets to be worth a second pass.
	if len(value) <= 2*limit || bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= limit {
		return false
	}
	decoder := newDecoder(value)
	for decoder.StackDepth() <= limit {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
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
