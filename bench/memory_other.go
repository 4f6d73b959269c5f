//go:build !unix

package main

import "os"

// peakBytes is not known here, and the table shows no verdict for it.
func peakBytes(*os.ProcessState) int64 { return 0 }
