package conn

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// LockPoll is how often a lock that is taken is tried again.
const LockPoll = 50 * time.Millisecond

// Busy is the error for something that another run has locked. Until, which may be "", says more of the wait.
func Busy(what, until string) error {
	return fmt.Errorf("another dbtpart is writing %s, so nothing was changed; wait for it to end%s, or select other models", what, until)
}

// LockKey turns a name into a number that is not negative.
func LockKey(name string) int64 {
	sum := sha256.Sum256([]byte(name))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// LockFile keeps other runs from an embedded database. Its own lock would do, but that is let go while dbt runs.
func LockFile(ctx context.Context, path string) (unlock func(), err error) {
	lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("dbtpart-%d-%x.lock", os.Getuid(), LockKey(path))))
	wait, cancel := context.WithTimeout(ctx, LockPoll*4)
	defer cancel()
	if locked, err := lock.TryLockContext(wait, LockPoll); !locked {
		if wait.Err() != nil {
			return nil, Busy(path, "")
		}
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Afterwards is for the bookkeeping that must still be done once ctx is cancelled.
func Afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
}
