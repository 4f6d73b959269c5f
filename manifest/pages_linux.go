package manifest

import (
	"os"
	"syscall"
	"unsafe"
)

// preferHugePages spares a large buffer most of its page faults, which cost more than reading into it.
func preferHugePages(buffer []byte) {
	if len(buffer) >= 4<<20 {
		toPage := -uintptr(unsafe.Pointer(&buffer[0])) % uintptr(os.Getpagesize())
		_ = syscall.Madvise(buffer[toPage:], syscall.MADV_HUGEPAGE) // only advice
	}
}
