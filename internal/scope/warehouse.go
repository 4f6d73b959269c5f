// Package scope narrows a data test to the rows that a run wrote. A scope may
// hold more than those rows, never fewer, and what is in doubt stays whole.
// The package does no I/O and reads no clock.
package scope

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
)

// Warehouse is one adapter's way with times.
type Warehouse struct {
	sqltext.Dialect
	adapter string
	// zoned and zoneless name the two timestamp types; plain is which of them TIMESTAMP means.
	zoned, zoneless string
	plain           timeType
	// Clock is a query for the time in seconds since 1970.
	Clock string
}

var warehouses = map[string]Warehouse{
	"postgres":   {zoned: "timestamptz", zoneless: "timestamp", plain: zoneless, Clock: "select extract(epoch from clock_timestamp())"},
	"duckdb":     {zoned: "timestamptz", zoneless: "timestamp", plain: zoneless, Clock: "select epoch(now())"},
	"redshift":   {zoned: "timestamptz", zoneless: "timestamp", plain: zoneless, Clock: "select extract(epoch from current_timestamp)"},
	"snowflake":  {zoned: "timestamp_tz", zoneless: "timestamp_ntz", plain: zoneless, Clock: "select date_part(epoch_second, current_timestamp())"},
	"bigquery":   {zoned: "timestamp", zoneless: "datetime", plain: zoned, Clock: "select unix_seconds(current_timestamp())"},
	"databricks": {zoned: "timestamp", zoneless: "timestamp_ntz", plain: zoned, Clock: "select unix_timestamp()"},
}

// For returns the warehouse of a dbt adapter, or false if tests are not scoped on it.
func For(adapter string) (Warehouse, bool) {
	w, ok := warehouses[adapter]
	w.Dialect, w.adapter = sqltext.DialectOf(adapter), adapter
	return w, ok
}

type timeType int

const (
	unknown timeType = iota
	date
	zoneless
	zoned
	text
	notTime
)

var (
	precision  = regexp.MustCompile(`\s*\([^)]*\)`)
	fewDigits  = regexp.MustCompile(`(?i)\(\s*[0-2]\s*\)|^timestamp_s$`)
	typesNamed = map[string]timeType{
		"": unknown, "date": date,
		"timestamptz": zoned, "timestamp with time zone": zoned, "timestamp_tz": zoned, "timestamp_ltz": zoned,
		"timestamp without time zone": zoneless, "timestamp_ntz": zoneless, "datetime": zoneless,
		"timestamp_s": zoneless, "timestamp_ms": zoneless, "timestamp_ns": zoneless,
		"text": text, "string": text, "varchar": text, "character varying": text,
	}
)

func (w Warehouse) typeOf(name string) timeType {
	name = precision.ReplaceAllString(strings.ToLower(strings.TrimSpace(name)), "")
	if name == "timestamp" {
		return w.plain
	}
	if known, ok := typesNamed[name]; ok {
		return known
	}
	return notTime
}

// literal returns what goes before and after the text of a literal of a type.
func (w Warehouse) literal(kind timeType) (before, after string) {
	name := map[timeType]string{date: "date", zoneless: w.zoneless, zoned: w.zoned}[kind]
	switch {
	case name == "":
		return "'", "'"
	case w.adapter == "snowflake":
		return "to_" + name + "('", "')"
	}
	return name + " '", "'"
}

// Column is a column's name.
type Column struct {
	SQL  string // as a query spells it
	Name string // as the warehouse resolves it
}

// Column reads a name as a user declared it. What is not one name in SQL gains quotes.
func (w Warehouse) Column(declared string) Column {
	tokens := w.words(declared)
	if len(tokens) != 1 || !tokens[0].IsName() {
		tokens = w.words(w.QuoteName(declared))
	}
	if len(tokens) != 1 {
		return Column{}
	}
	return Column{tokens[0].Text, w.Name(tokens[0])}
}

// words returns the tokens of sql that are not blank, or nil if it does not lex.
func (w Warehouse) words(sql string) []sqltext.Token {
	tokens, err := w.Lex(sql)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(tokens, sqltext.Token.IsBlank)
}

func isOneOf(token sqltext.Token, words ...string) bool {
	return slices.ContainsFunc(words, token.Is)
}

func holds(tokens []sqltext.Token, words ...string) bool {
	return slices.ContainsFunc(tokens, func(token sqltext.Token) bool { return isOneOf(token, words...) })
}

// Changes reports whether a statement may insert or update rows of the table of that name.
func (w Warehouse) Changes(statement, table string) bool {
	tokens := w.words(statement)
	for i, token := range tokens {
		if token.Is("grant") || token.Is("revoke") {
			if !holds(tokens[i:], ";") {
				break
			}
		}
		if !isOneOf(token, "insert", "update", "merge", "copy") {
			continue
		}
		// The table that is written stands before the first of these.
		for _, name := range tokens[i+1:] {
			if isOneOf(name, "set", "select", "values", "using", "from", "(", ";") {
				break
			}
			if unquoted := strings.ToLower(w.Unquote(name)); name.IsName() && strings.HasSuffix("."+unquoted, "."+strings.ToLower(table)) {
				return true
			}
		}
	}
	return false
}
