// Package sqltext reads SQL as the warehouses do, as far as tokens allow: it
// lexes, splits, quotes, and names the columns of a SELECT. It does no I/O.
package sqltext

import (
	"strings"
	"unicode/utf8"
)

// Dialect is one warehouse's SQL. The zero value is standard SQL.
type Dialect struct {
	Features Feature
	Case     NameCase
	// MaxNameBytes is where the warehouse cuts a longer name; 0 if it does not.
	MaxNameBytes int
}

// NameCase says how a warehouse compares names.
type NameCase uint8

// The ways to compare names.
const (
	UpperUnlessQuoted NameCase = iota
	LowerUnlessQuoted
	IgnoresASCIICase
	IgnoresCase
)

func (d Dialect) has(feature Feature) bool { return d.Features&feature != 0 }

var (
	doubledQuotes       = strings.NewReplacer(`'`, `''`)
	doubledBackslashes  = strings.NewReplacer(`'`, `''`, `\`, `\\`)
	escapedString       = strings.NewReplacer(`'`, `\'`, `\`, `\\`, "\n", `\n`, "\r", `\r`)
	escapedName         = strings.NewReplacer("`", "\\`", `\`, `\\`, "\n", `\n`, "\r", `\r`)
	unescapedName       = strings.NewReplacer("\\`", "`", `\\`, `\`, `\n`, "\n", `\r`, "\r")
	unsubstitutedString = strings.NewReplacer(`'`, `\'`, `\`, `\\`, "${", `\u0024{`)
)

// QuoteString returns a string literal whose value is text.
func (d Dialect) QuoteString(text string) string {
	switch {
	case d.has(OnlyBackslashEscapes):
		return "'" + escapedString.Replace(text) + "'"
	case d.has(Substitution):
		return "'" + unsubstitutedString.Replace(text) + "'"
	case d.has(BackslashEscapes):
		return "'" + doubledBackslashes.Replace(text) + "'"
	case d.has(BackslashSetting) && strings.Contains(text, `\`):
		// This form does not depend on standard_conforming_strings.
		return "E'" + doubledBackslashes.Replace(text) + "'"
	}
	return "'" + doubledQuotes.Replace(text) + "'"
}

// QuoteName returns the quoted identifier for name.
func (d Dialect) QuoteName(name string) string {
	switch {
	case d.has(OnlyBackslashEscapes):
		return "`" + escapedName.Replace(name) + "`"
	case d.has(BacktickNames):
		return "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// Name returns the identifier of a Word or QuotedName as the warehouse resolves
// it, so two tokens name the same column when their Names are equal. Where case
// never matters it is in lower case. With QuotedPaths, the names of tables are
// case-sensitive even so: compare those with Unquote.
func (d Dialect) Name(token Token) string {
	name := d.Unquote(token)
	switch {
	case d.Case == IgnoresCase:
		return strings.ToLower(name)
	case d.Case == IgnoresASCIICase:
		return lowerASCII(name)
	case d.Case == LowerUnlessQuoted:
		if token.Kind != QuotedName {
			name = lowerASCII(name)
		}
		return truncate(name, d.MaxNameBytes)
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
	case d.has(OnlyBackslashEscapes) && strings.Contains(inner, `\`):
		return unescapedName.Replace(inner)
	case d.has(BacktickNames):
		return strings.ReplaceAll(inner, "``", "`")
	}
	return strings.ReplaceAll(inner, `""`, `"`)
}

func truncate(name string, size int) string {
	if size == 0 || len(name) <= size {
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
