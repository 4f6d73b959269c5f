package manifest

import (
	"fmt"
	"io"
	"os"
	"syscall"
)

// MaxFileSize bounds each file that is read whole.
const MaxFileSize = 2 << 30

func readFile(path string) ([]byte, error) { return readAtMost(path, MaxFileSize) }

func readAtMost(path string, limit int64) ([]byte, error) {
	// With this flag, opening a file takes four system calls fewer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := func() error {
		return fmt.Errorf("%s is larger than the limit of %d MiB; check that it is the right file", path, limit>>20)
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // such as the pipe of --manifest <(...)
		data, err := io.ReadAll(io.LimitReader(file, limit+1))
		if int64(len(data)) > limit {
			return nil, tooLarge()
		}
		return data, err
	case info.Size() > limit:
		return nil, tooLarge()
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}
