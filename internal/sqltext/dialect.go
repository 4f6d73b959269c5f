// Package sqltext reads SQL as the warehouses do, as far as tokens allow: it
// lexes, splits, quotes, and names the columns of a SELECT. It does no I/O.
package sqltext

import (
	"strings"
	"unicode/utf8"
)

// warehouse is a bit, so that a rule can name all the warehouses it holds for.
type warehouse uint8

const (
	postgres warehouse = 1 << iota
	duckdb
	redshift
	snowflake
	bigquery
	spark
)

// Dialect is one warehouse's SQL. The zero value is standard SQL.
type Dialect struct{ warehouse warehouse }

// DialectOf returns the dialect of a dbt adapter type, or standard SQL for one it does not know.
func DialectOf(adapterType string) Dialect {
	switch adapterType {
	case "postgres":
		return Dialect{postgres}
	case "duckdb":
		return Dialect{duckdb}
	case "redshift":
		return Dialect{redshift}
	case "snowflake":
		return Dialect{snowflake}
	case "bigquery":
		return Dialect{bigquery}
	case "databricks", "spark":
		return Dialect{spark}
	}
	return Dialect{}
}

func (d Dialect) is(oneOf warehouse) bool { return d.warehouse&oneOf != 0 }

var (
	doubledQuotes      = strings.NewReplacer(`'`, `''`)
	doubledBackslashes = strings.NewReplacer(`'`, `''`, `\`, `\\`)
	bigqueryString     = strings.NewReplacer(`'`, `\'`, `\`, `\\`, "\n", `\n`, "\r", `\r`)
	bigqueryName       = strings.NewReplacer("`", "\\`", `\`, `\\`, "\n", `\n`, "\r", `\r`)
	bigqueryNameText   = strings.NewReplacer("\\`", "`", `\\`, `\`, `\n`, "\n", `\r`, "\r")
	// Spark substitutes ${name} before it parses, even inside a string.
	sparkString = strings.NewReplacer(`'`, `\'`, `\`, `\\`, "${", `\u0024{`)
)

// QuoteString returns a string literal whose value is text.
func (d Dialect) QuoteString(text string) string {
	switch {
	case d.is(bigquery):
		return "'" + bigqueryString.Replace(text) + "'"
	case d.is(spark):
		return "'" + sparkString.Replace(text) + "'"
	case d.is(redshift | snowflake):
		return "'" + doubledBackslashes.Replace(text) + "'"
	case d.is(postgres) && strings.Contains(text, `\`):
		// This form does not depend on standard_conforming_strings.
		return "E'" + doubledBackslashes.Replace(text) + "'"
	}
	return "'" + doubledQuotes.Replace(text) + "'"
}

// QuoteName returns the quoted identifier for name.
func (d Dialect) QuoteName(name string) string {
	switch {
	case d.is(bigquery):
		return "`" + bigqueryName.Replace(name) + "`"
	case d.is(spark):
		return "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// Name returns the identifier of a Word or QuotedName as the warehouse resolves
// it, so two tokens name the same column when their Names are equal. Where case
// never matters it is in lower case. BigQuery's datasets and tables, unlike its
// columns, are case-sensitive: compare those with Unquote.
func (d Dialect) Name(token Token) string {
	name := d.Unquote(token)
	switch {
	case d.is(bigquery | spark):
		return strings.ToLower(name)
	case d.is(duckdb | redshift):
		return lowerASCII(name)
	case d.is(postgres):
		if token.Kind != QuotedName {
			name = lowerASCII(name)
		}
		return truncate(name, maxPostgresName)
	case token.Kind == QuotedName:
		return name
	}
	return strings.ToUpper(name)
}

// Unquote returns a QuotedName without its quotes and escapes, and any other token as it is.
func (d Dialect) Unquote(token Token) string {
	if token.Kind != QuotedName || len(token.Text) < 2 {
		return token.Text
	}
	inner := token.Text[1 : len(token.Text)-1]
	switch {
	case d.is(bigquery) && strings.Contains(inner, `\`):
		return bigqueryNameText.Replace(inner)
	case d.is(bigquery | spark):
		return strings.ReplaceAll(inner, "``", "`")
	}
	return strings.ReplaceAll(inner, `""`, `"`)
}

const maxPostgresName = 63

func truncate(name string, size int) string {
	if len(name) <= size {
		return name
	}
	for size > 0 && !utf8.RuneStart(name[size]) {
		size--
	}
	return name[:size]
}

func lowerASCII(text string) string {
	for i := range len(text) {
		if text[i] != lowerByte(text[i]) {
			lowered := []byte(text)
			for ; i < len(text); i++ {
				lowered[i] = lowerByte(text[i])
			}
			return string(lowered)
		}
	}
	return text
}

func lowerByte(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
