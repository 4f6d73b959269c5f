package jinja

import (
	"iter"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
)

// Dict is Python's dict. Concurrent reads are safe.
type Dict struct {
	entries []dictEntry
	index   map[string]int // by id; nil while a linear search is faster
	removed int
	version int // counts insertions and removals
}

type dictEntry struct {
	id         string // equal for keys that are equal
	key, value Value  // nil once removed
}

const maxUnindexed = 8

// NewDict returns an empty dict.
func NewDict() *Dict { return &Dict{} }

func (*Dict) Type() string { return "dict" }

// Len returns the number of keys.
func (d *Dict) Len() int { return len(d.entries) - d.removed }

// GetStr returns the value of a string key.
func (d *Dict) GetStr(key string) (Value, bool) {
	if i := d.find(key); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
}

// SetStr sets the value of a string key.
func (d *Dict) SetStr(key string, v Value) { d.put(key, Str(key), v) }

// Get returns the value of a key. It fails if the key is not hashable.
func (d *Dict) Get(key Value) (Value, bool, error) {
	id, err := keyID(key)
	if err != nil {
		return nil, false, err
	}
	v, ok := d.GetStr(id)
	return v, ok, nil
}

// Set sets the value of a key. It fails if the key is not hashable.
func (d *Dict) Set(key, v Value) error {
	id, err := keyID(key)
	if err == nil {
		d.put(id, key, v)
	}
	return err
}

// All yields the keys and values in order of insertion.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for _, e := range d.entries {
			if e.key != nil && !yield(e.key, e.value) {
				return
			}
		}
	}
}

func (d *Dict) find(id string) int {
	if d.index != nil {
		if i, ok := d.index[id]; ok {
			return i
		}
		return -1
	}
	for i := range d.entries {
		if e := &d.entries[i]; e.id == id && e.key != nil {
			return i
		}
	}
	return -1
}

func (d *Dict) put(id string, key, v Value) {
	if i := d.find(id); i >= 0 {
		d.entries[i].value = v
		return
	}
	d.version++
	d.entries = append(d.entries, dictEntry{id, key, v})
	if d.index != nil {
		d.index[id] = len(d.entries) - 1
	} else if len(d.entries) > maxUnindexed {
		d.reindex()
	}
}

func (d *Dict) removeAt(i int) {
	d.version++
	delete(d.index, d.entries[i].id)
	d.entries[i] = dictEntry{}
	d.removed++
	for len(d.entries) > 0 && d.entries[len(d.entries)-1].key == nil {
		d.entries = d.entries[:len(d.entries)-1]
		d.removed--
	}
	if d.removed > len(d.entries)/2 {
		d.reindex()
	}
}

func (d *Dict) reindex() {
	d.entries = slices.DeleteFunc(d.entries, func(e dictEntry) bool { return e.key == nil })
	d.removed = 0
	d.index = make(map[string]int, 2*len(d.entries))
	for i, e := range d.entries {
		d.index[e.id] = i
	}
}

func (d *Dict) clear() { *d = Dict{version: d.version + 1} }

func (d *Dict) clone() *Dict {
	return &Dict{entries: slices.Clone(d.entries), index: maps.Clone(d.index), removed: d.removed}
}

// itemsPerEntry is the size of a dict's entry, in list items.
const itemsPerEntry = 6

// keyID is the function keyID, charged to the budgets.
func (th *Thread) keyID(key Value) (string, error) {
	id, err := keyID(key)
	if err != nil {
		return "", err
	}
	if _, ok := key.(Str); ok {
		return id, th.Step(1 + len(id)/bytesPerStep)
	}
	th.steps += 2 + len(id)/4
	return id, th.allocate(len(id))
}

// store is d[key] = v, charged to the budgets.
func (th *Thread) store(d *Dict, key, v Value) error {
	id, err := th.keyID(key)
	if err != nil {
		return err
	}
	d.put(id, key, v)
	th.steps += 2
	return th.growItems(d.Len()-1, 1)
}

// lookup is d.get(key), charged to the budgets. It returns nil for no value.
func (th *Thread) lookup(d *Dict, key Value) (Value, error) {
	id, err := th.keyID(key)
	if err != nil {
		return nil, err
	}
	v, _ := d.GetStr(id)
	return v, nil
}

// keyID returns a string that is equal for keys that Python holds equal. A
// string is its own id; other ids start with a byte that UTF-8 never uses.
func keyID(key Value) (string, error) {
	if s, ok := AsString(key); ok {
		return s, nil
	}
	var buffer [32]byte
	id, err := appendKeyID(append(buffer[:0], 0xff), key, 0)
	return string(id), err
}

func appendKeyID(id []byte, key Value, depth int) ([]byte, error) {
	const maxKeyBytes = 1 << 20
	if depth > maxValueDepth || len(id) > maxKeyBytes {
		return nil, limitf("a dict key is too large or nested too deeply")
	}
	sized := func(tag byte, s string) []byte {
		return append(append(strconv.AppendInt(append(id, tag), int64(len(s)), 10), ':'), s...)
	}
	if s, ok := AsString(key); ok {
		return sized('s', s), nil
	}
	if n, ok := asInt(key); ok {
		return strconv.AppendInt(append(id, 'n'), n, 10), nil
	}
	switch key := key.(type) {
	case NoneType:
		return append(id, 'N'), nil
	case Undefined:
		return append(id, 'U'), nil
	case BigInt:
		return append(append(id, 'n'), key.n.String()...), nil
	case Float:
		f := float64(key)
		switch {
		case math.IsNaN(f):
			return nil, Unsupportedf("nan as a key")
		case f == math.Trunc(f) && !math.IsInf(f, 0):
			n, _ := big.NewFloat(f).Int(nil)
			return append(append(id, 'n'), n.String()...), nil
		}
		return sized('f', formatFloat(f)), nil
	case Tuple:
		id = append(id, '(')
		for _, item := range key {
			var err error
			if id, err = appendKeyID(id, item, depth+1); err != nil {
				return nil, err
			}
		}
		return append(id, ')'), nil
	case Hasher:
		return sized('h', key.HashKey()), nil
	case *List, *Dict, *set, Mapping:
		return nil, typeErrorf("unhashable type: '%s'", key.Type())
	}
	return nil, Unsupportedf("a %s as a key", key.Type())
}

// dictView is the live result of keys(), values() or items().
type dictView struct {
	dict *Dict
	kind viewKind
}

type viewKind uint8

const (
	viewKeys viewKind = iota
	viewValues
	viewItems
)

func (v *dictView) Type() string {
	return [...]string{"dict_keys", "dict_values", "dict_items"}[v.kind]
}

func (k viewKind) of(e *dictEntry) Value {
	switch k {
	case viewKeys:
		return e.key
	case viewValues:
		return e.value
	}
	return Tuple{e.key, e.value}
}

func (d *Dict) snapshot(kind viewKind) []Value {
	items := make([]Value, 0, d.Len())
	for i := range d.entries {
		if e := &d.entries[i]; e.key != nil {
			items = append(items, kind.of(e))
		}
	}
	return items
}

// set is Python's set.
type set struct{ members Dict }

func (*set) Type() string { return "set" }

// NewSet returns a set. Python's order for sets is arbitrary, so whatever
// would reveal the order of two or more items is unsupported.
func NewSet(items []Value) (Value, error) { return new(Thread).newSet(items) }

func (th *Thread) newSet(items []Value) (*set, error) {
	s := &set{}
	for _, item := range items {
		if err := th.store(&s.members, item, None); err != nil {
			return nil, err
		}
	}
	return s, nil
}

var errSetOrder = Unsupportedf("the order of a set is arbitrary in Python; sort it first")
