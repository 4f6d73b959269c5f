// Package lineage reads a model's SELECT: its filters on the partition, and the
// tables and columns that they bound. It does no I/O.
package lineage

import (
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Reader reads the SQL of one partitioned model, and of the nodes that it selects from.
type Reader struct {
	rewriter *rewrite.Rewriter
	model    *manifest.Partitioned
}

// NewReader returns the reader of a model.
func NewReader(rewriter *rewrite.Rewriter, model *manifest.Partitioned) *Reader {
	return &Reader{rewriter: rewriter, model: model}
}
