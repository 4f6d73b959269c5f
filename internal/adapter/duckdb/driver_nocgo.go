//go:build !cgo

package duckdb

import (
	"errors"

	"github.com/dbtpart/dbtpart/internal/conn"
)

const isBuiltIn = false

func newDriver(conn.Target) (conn.Driver, error) { return nil, errors.ErrUnsupported }
