package pymodules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

const (
	matchTimeout      = 2 * time.Second
	maxBacktracking   = 4 << 20
	maxCachedPatterns = 512
)

// An anchoring is what a match must do besides match.
type anchoring int

const (
	anywhere anchoring = iota
	atStart
	wholeText
	advancing // after an empty match, the next may start there but not end there
)

var anchoredForms = [...]string{anywhere: `%s`, atStart: `\G(?:%s)`, wholeText: `\G(?:%s)\z`, advancing: `(?:%s)(?!\G)`}

type patternKey struct {
	source string
	flags  flags
}

// A pattern is a re.Pattern. Goroutines share it.
type pattern struct {
	patternKey
	names     []string // of the groups from 1 on; empty for one without
	foldsCase bool
	engines   [len(anchoredForms)]func() (*regexp2.Regexp, error)
}

var patterns = struct {
	sync.Mutex
	cache map[patternKey]*pattern
}{cache: map[patternKey]*pattern{}}

func patternArg(th *jinja.Thread, v, flagsArg jinja.Value) (*pattern, error) {
	n, err := intArg(flagsArg, 0)
	if err != nil || flags(n)&^(ignoreCase|multiline|dotAll|unicodeClasses|verbose|asciiOnly) != 0 {
		return nil, jinja.Unsupportedf("flags for re other than A, I, M, S, U and X")
	}
	if p, ok := v.(*pattern); ok {
		if n != 0 {
			return nil, valueErrorf("cannot process flags argument with a compiled pattern")
		}
		return p, nil
	}
	source, err := plainText(v)
	if err != nil {
		return nil, err
	}
	if len(source) > maxPatternSize {
		return nil, jinja.Errorf(jinja.KindLimit, "a regular expression is longer than %d bytes", maxPatternSize)
	}
	key := patternKey{source, flags(n)}
	patterns.Lock()
	defer patterns.Unlock()
	p := patterns.cache[key]
	if p == nil {
		if p, err = compile(key); err != nil {
			return nil, err
		}
		if len(patterns.cache) == maxCachedPatterns {
			clear(patterns.cache)
		}
		patterns.cache[key] = p
	}
	return p, th.Step(len(source))
}

func compile(key patternKey) (*pattern, error) {
	t := translator{source: []rune(key.source), flags: key.flags}
	translated := t.pattern()
	if t.err != nil {
		return nil, t.err
	}
	if t.flags&asciiOnly == 0 {
		t.flags |= unicodeClasses
	}
	p := &pattern{patternKey: patternKey{key.source, t.flags}, names: t.names, foldsCase: t.foldsCase}
	for where, form := range anchoredForms {
		p.engines[where] = sync.OnceValues(func() (*regexp2.Regexp, error) {
			engine, err := regexp2.Compile(fmt.Sprintf(form, translated), regexp2.OptionMaxBacktrackingStackSize(maxBacktracking))
			if err != nil {
				return nil, jinja.Unsupportedf("the regular expression %.60q", key.source)
			}
			engine.MatchTimeout = matchTimeout
			return engine, nil
		})
	}
	return p, nil
}

var patternClass = func() *class[*pattern] {
	c := &class[*pattern]{
		name: "re.Pattern",
		fields: map[string]func(*pattern) jinja.Value{
			"pattern": func(p *pattern) jinja.Value { return jinja.Str(p.source) },
			"flags":   func(p *pattern) jinja.Value { return jinja.Int(p.flags) },
			"groups":  func(p *pattern) jinja.Value { return jinja.Int(len(p.names)) },
		},
		methods:     map[string]method[*pattern]{},
		unsupported: "groupindex scanner",
	}
	for name, op := range operations {
		c.methods[name] = op.asMethod(name)
	}
	return c
}()

func (*pattern) Type() string { return "Pattern" }

func (p *pattern) Attr(name string) (jinja.Value, error) { return patternClass.instanceAttr(p, name) }

func (p *pattern) HashKey() string { return fmt.Sprint("Pattern ", int(p.flags), " ", p.source) }

func (p *pattern) Equal(other jinja.Value) (bool, error) {
	q, ok := other.(*pattern)
	return ok && p.patternKey == q.patternKey, nil
}

func (p *pattern) Repr() (string, error) {
	source, err := jinja.Repr(jinja.Str(p.source))
	names, _ := (p.flags &^ unicodeClasses).Repr()
	return strings.TrimSuffix(fmt.Sprintf("re.compile(%.200s, %s", source, names), ", ") + ")", err
}

// A search is one pass of a pattern over a text. Positions count characters.
type search struct {
	th      *jinja.Thread
	pattern *pattern
	text    string
	runes   []rune // up to endpos
	pos     int

	at         int
	afterEmpty bool
}

func newSearch(th *jinja.Thread, p *pattern, subject, posArg, endposArg jinja.Value) (*search, error) {
	text, err := plainText(subject)
	if err != nil {
		return nil, err
	}
	runes := []rune(text)
	bounds := [...]int{0, len(runes)}
	for i, v := range []jinja.Value{posArg, endposArg} {
		if bounds[i], err = intArg(v, bounds[i]); err != nil {
			return nil, err
		}
		bounds[i] = min(max(bounds[i], 0), len(runes))
	}
	if bounds[0] > bounds[1] {
		return nil, jinja.Unsupportedf("a search whose pos is after its endpos")
	}
	if p.foldsCase {
		if i := slices.IndexFunc(runes, foldsIrregularly); i >= 0 {
			return nil, jinja.Unsupportedf("matching %q under IGNORECASE", runes[i])
		}
	}
	return &search{th: th, pattern: p, text: text, runes: runes[:bounds[1]], pos: bounds[0], at: bounds[0]}, th.Step(len(text))
}

func (s *search) slice(start, end int) string {
	if len(s.runes) == len(s.text) { // all ASCII
		return s.text[start:end]
	}
	return string(s.runes[start:end])
}

// find returns the next match, or nil.
func (s *search) find(where anchoring) (*match, error) {
	engine, err := s.pattern.engines[where]()
	if err != nil {
		return nil, err
	}
	found, err := engine.FindRunesMatchStartingAt(s.runes, s.at)
	if errors.Is(err, regexp2.ErrMatchTimeout) || errors.Is(err, regexp2.ErrBacktrackingStackLimit) {
		return nil, jinja.Errorf(jinja.KindLimit, "the regular expression %.60q backtracks too much; look for nested repeats", s.pattern.source)
	}
	if found == nil {
		return nil, err
	}
	m := &match{s, slices.Repeat([]int{-1}, 2*len(s.pattern.names)+2)}
	size := 0
	for i, group := range found.Groups() {
		if len(group.Captures) > 0 {
			m.spans[2*i], m.spans[2*i+1] = group.RuneIndex, group.RuneIndex+group.RuneLength
			size += group.RuneLength
		}
	}
	if err := cmp.Or(s.th.ReserveText(size), reserveItems(s.th, 8*len(m.spans))); err != nil {
		return nil, err
	}
	return m, nil
}

func (s *search) next() (*match, error) {
	where := anywhere
	if s.afterEmpty {
		where = advancing
	}
	m, err := s.find(where)
	if m != nil {
		s.at, s.afterEmpty = m.spans[1], m.spans[0] == m.spans[1]
	}
	return m, err
}

// each visits the first `limit` matches, or all if that is absent or 0.
func (s *search) each(limit jinja.Value, visit func(*match) error) error {
	most, err := intArg(limit, 0)
	for made := 0; err == nil && (most == 0 || made < most); made++ {
		var m *match
		if m, err = s.next(); m == nil || err != nil {
			break
		}
		err = visit(m)
	}
	return err
}
