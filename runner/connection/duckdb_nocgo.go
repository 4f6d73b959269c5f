//go:build !cgo

package connection

import "errors"

const hasDuckDB = false

func newDuckDB(Options) (warehouse, error) { return nil, errors.ErrUnsupported }
