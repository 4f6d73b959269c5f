package render

import (
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Match says which stored rows a script replaces, so that a runner can count them first.
type Match struct {
	// Condition holds for those rows, of the table under Alias, once the new rows are staged. It is "" where not known.
	Alias, Condition string
	// Keys are the expressions on which the write finds them, if it goes by key.
	Keys []string
	// Narrowed is set where predicates hide some stored rows from the write.
	Narrowed bool
	// KeepsColumns is set where a matched row keeps some of its columns, and KeepsRows where it may stay as it is.
	KeepsColumns, KeepsRows bool
	// Accumulates is set where a matched row's new values depend on its old ones.
	Accumulates bool
	// Filter, if set, is true of every row under Alias, and the table refuses a query without it.
	Filter string
}

// MatchOf returns what a config alone tells of its write's Match.
func MatchOf(spec *warehouse.Spec, config warehouse.Config) Match {
	b, effect := &Builder{Config: config}, spec.Effect(config)
	match := Match{Narrowed: b.IsSet(predicatesKey(config))}
	match.KeepsColumns = effect == warehouse.UpdatesKeys && len(Configured(config, "merge_update_columns", "merge_exclude_columns")) > 0
	if effect.MatchesKeys() {
		for _, key := range b.Keys() {
			match.Keys = append(match.Keys, keyParts(spec.Dialect, key)...)
		}
	}
	return match
}

// keyParts splits a key such as "a, b" or "(a, b)".
func keyParts(dialect sqltext.Dialect, key string) (parts []string) {
	key = strings.TrimSpace(key)
	depth, start, firstClose := 0, 0, -1
	_ = dialect.Scan(key, func(token sqltext.Token) { // the warehouse reports a key that is not SQL
		switch {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
			if depth == 0 && firstClose < 0 {
				firstClose = token.Offset
			}
		case token.Is(",") && depth == 0:
			parts, start = append(parts, strings.TrimSpace(key[start:token.Offset])), token.Offset+1
		}
	})
	if strings.HasPrefix(key, "(") && firstClose == len(key)-1 {
		return keyParts(dialect, key[1:firstClose])
	}
	return append(parts, strings.TrimSpace(key[start:]))
}

// Replaces declares that the write replaces the stored rows that meet all conditions. The alias may be "".
func (b *Builder) Replaces(alias string, conditions ...string) {
	if b.Measured {
		b.Match.Alias, b.Match.Condition = alias, AllOf(conditions)
	}
}

// ReplacesJoined declares that it replaces those that join with a staged row, under the name source.
func (b *Builder) ReplacesJoined(alias, source string, conditions []string) {
	if b.Measured && len(conditions) > 0 {
		b.Replaces(alias, "exists (select 1 from "+b.Staging+" as "+source+" where "+AllOf(conditions)+"\n)")
	}
}
