//go:build !cgo

package conn

import "errors"

const hasDuckDB = false

func newDuckDB(Options) (warehouse, error) { return nil, errors.ErrUnsupported }
