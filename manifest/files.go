package manifest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"github.com/tidwall/gjson"
)

// MaxFileSize bounds each file that is read whole.
const MaxFileSize = 2 << 30

// maxJSONDepth bounds the recursion of everything that walks a JSON value.
const maxJSONDepth = 500

func readFile(path string) ([]byte, error) {
	// With this flag, opening a file takes four system calls fewer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // such as the pipe of --manifest <(...)
		return io.ReadAll(io.LimitReader(file, MaxFileSize))
	case info.Size() > MaxFileSize:
		return nil, fmt.Errorf("%s has %d bytes, and the limit is 2 GiB", path, info.Size())
	}
	data := make([]byte, info.Size())
	preferHugePages(data)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// readJSON returns a file's text at once, and checks it meanwhile: gjson reads
// past damage without a word.
func readJSON(path string) (text string, valid func() bool, err error) {
	data, err := readFile(path)
	if err != nil {
		return "", nil, err
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	text = unsafe.String(unsafe.SliceData(data), len(data))
	valid = sync.OnceValue(func() bool { return isJSON(text) })
	go valid()
	return text, valid, nil
}

var stringOrInfinity = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|Infinity`)

// withJSONInfinity spells as a number what Python writes for YAML's .inf, which is not JSON.
func withJSONInfinity(text string) string {
	if !strings.Contains(text, "Infinity") {
		return text
	}
	return stringOrInfinity.ReplaceAllStringFunc(text, func(token string) string {
		if token == "Infinity" {
			return "1e999"
		}
		return token
	})
}

func isJSON(text string) bool { return !nestsTooDeep(text) && gjson.Valid(text) }

func nestsTooDeep(json string) bool {
	depth := 0
	for i := 0; i < len(json) && depth <= maxJSONDepth; i++ {
		switch json[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			for i++; i < len(json) && json[i] != '"'; i++ {
				if json[i] == '\\' {
					i++
				}
			}
		}
	}
	return depth > maxJSONDepth
}
