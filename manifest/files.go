package manifest

import (
	"bytes"
	"fmt"
	"io"
	"os"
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
	valid = sync.OnceValue(func() bool { return !nestsTooDeep(data) && gjson.ValidBytes(data) })
	go valid()
	return unsafe.String(unsafe.SliceData(data), len(data)), valid, nil
}

func nestsTooDeep(json []byte) bool {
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
