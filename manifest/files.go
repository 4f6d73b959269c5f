package manifest

import (
	"fmt"
	"io"
	"os"
	"syscall"
)

// MaxFileSize bounds each file that is read whole.
const MaxFileSize = 2 << 30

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
