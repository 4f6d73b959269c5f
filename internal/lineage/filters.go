package lineage

import (
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
)

// Filter compares a column with a time that follows the partition. The column is on the left.
type Filter struct {
	Comparison
	Block  *Block
	Column *Term
	Origin *Origin // of column; nil if it is not known
	Bound  *Term
	Times  [2]time.Time // of bound, in each trial; zero if they cannot be told
}

// Windowed is a SELECT, with its filters on the partition.
type Windowed struct {
	*Tracer
	Filters []*Filter
	// Unread says that some condition follows the partition in a way that is not understood.
	Unread bool

	// shifted holds the filters whose column is moved in time, which count as Unread.
	shifted []*Filter
	second  *Query // nil if it cannot be read beside the first
	windows [2]partition.Window
}

// Filters reads a node's SELECT for two windows side by side, token for token. Without the second it finds none.
func (r *Reader) Filters(node *manifest.Node, queries [2]*Query, windows [2]partition.Window) *Windowed {
	w := &Windowed{Tracer: r.tracer(queries[0], Inlined(node)...), windows: windows}
	if queries[1] == nil || len(queries[0].Tokens) != len(queries[1].Tokens) {
		return w
	}
	w.second = queries[1]
	for _, c := range w.Comparisons() {
		b := w.blockAround(c.At)
		f := w.filterOf(c, b)
		if f == nil {
			f = w.filterOf(c.mirror(), b)
		}
		if f != nil && !f.Column.Has(Shifts) && (f.Origin == nil || !f.Origin.Has(Shifts)) {
			w.Filters = append(w.Filters, f)
			continue
		}
		if f != nil {
			w.shifted = append(w.shifted, f)
		}
		w.Unread = w.Unread || w.varies(c.Left) || w.varies(c.Right)
	}
	return w
}

func (w *Windowed) varies(s Span) bool {
	for i := s.From; i < s.To && w.second != nil; i++ {
		if w.Tokens[i].Text != w.second.Tokens[i].Text {
			return true
		}
	}
	return false
}

func (w *Windowed) filterOf(c Comparison, b *Block) *Filter {
	bound := w.Follow(w.Term(c.Right, 0), b)
	if w.At(c.Right.From).Is("(") && w.At(c.Right.From+1).Is("select") && w.Closing(c.Right.From) == c.Right.To-1 {
		inner := w.blockAt(c.Right.From + 1)
		expression, _ := w.Item(inner.Items[0])
		bound = w.Follow(w.Term(expression, 0), inner)
	}
	if bound == nil || bound.Column != "" || !w.varies(Span{bound.At, bound.At + 1}) {
		return nil
	}
	f := &Filter{Comparison: c, Block: b, Column: w.Term(c.Left, 0), Bound: bound.Term}
	if f.Column == nil || f.Column.Column == "" {
		return nil
	}
	f.Origin = w.Follow(f.Column, b)
	if f.Origin != nil && f.Origin.Column == "" {
		return nil
	}
	for i, q := range []*Query{w.Query, w.second} {
		f.Times[i] = w.reader.evaluate(q.At(bound.At), bound.Steps, w.windows[i])
	}
	return f
}

// Always reports whether a filter's bound passes a test in both trials.
func (w *Windowed) Always(f *Filter, test func(time.Time, partition.Window) bool) bool {
	return !f.Times[0].IsZero() && !f.Times[1].IsZero() && test(f.Times[0], w.windows[0]) && test(f.Times[1], w.windows[1])
}
