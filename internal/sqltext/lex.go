package sqltext

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Kind is the class of a token.
type Kind int

// The kinds of token.
const (
	Space      Kind = iota
	Comment         // a line comment ends before its newline
	Word            // a keyword or an unquoted name
	QuotedName      // with its quotes
	String          // with its quotes and any prefix, such as E or r
	Number          // without a sign
	Symbol          // one character, or one of :: := <= >= <> != == => -> ->> <=> || |>
)

// Token is a piece of SQL. Offset counts bytes from the start of the input.
type Token struct {
	Kind   Kind
	Text   string
	Offset int
}

// Is reports whether the token is the given symbol or keyword, which must be in lower case.
func (t Token) Is(text string) bool {
	if len(t.Text) != len(text) {
		return false
	}
	for i := range len(text) {
		if lowerByte(t.Text[i]) != text[i] {
			return false
		}
	}
	return true
}

// IsName reports whether the token is a Word or a QuotedName.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == QuotedName }

// IsBlank reports whether the token is a Space or a Comment.
func (t Token) IsBlank() bool { return t.Kind == Space || t.Kind == Comment }

func (t Token) end() int { return t.Offset + len(t.Text) }

// MaxTokens bounds the memory of whatever keeps a text's tokens.
const MaxTokens = 1_000_000

var errTooManyTokens = fmt.Errorf("the SQL has more than %d tokens", MaxTokens)

// Lex returns the tokens of sql. Their texts, joined, are sql.
func (d Dialect) Lex(sql string) ([]Token, error) {
	tokens := make([]Token, 0, min(len(sql)/3+1, 1<<16))
	err := d.Scan(sql, func(token Token) {
		if len(tokens) <= MaxTokens {
			tokens = append(tokens, token)
		}
	})
	switch {
	case err != nil:
		return nil, err
	case len(tokens) > MaxTokens:
		return nil, errTooManyTokens
	}
	return tokens, nil
}

// Scan is Lex without the slice: it calls visit for each token, and allocates nothing.
func (d Dialect) Scan(sql string, visit func(Token)) error {
	for start := 0; start < len(sql); {
		kind, end := d.tokenAt(sql, start)
		if end == unterminated {
			what := map[Kind]string{Comment: "comment", QuotedName: "quoted name", String: "string"}[kind]
			return errorAt(sql, start, "the "+what+" that starts here is never closed")
		}
		visit(Token{kind, sql[start:end], start})
		start = end
	}
	return nil
}

func errorAt(sql string, offset int, message string) error {
	return fmt.Errorf("line %d: %s", strings.Count(sql[:offset], "\n")+1, message)
}

// unterminated stands for the end of a token that has none.
const unterminated = -1

func (d Dialect) tokenAt(sql string, i int) (kind Kind, end int) {
	c, next := sql[i], byteAt(sql, i+1)
	switch {
	case c >= utf8.RuneSelf && d.wideSpaceSize(sql[i:]) > 0:
		return Space, i + d.wideSpaceSize(sql[i:])
	case classes[c]&letter != 0:
		return d.wordOrPrefixedString(sql, i)
	case classes[c]&space != 0:
		return Space, skip(sql, i, space)
	case classes[c]&digit != 0, c == '.' && classes[next]&digit != 0 && (i == 0 || classes[sql[i-1]]&(letter|digit) == 0):
		return Number, d.numberEnd(sql, i)
	case c == '-' && next == '-', c == '/' && next == '/' && d.has(SlashComments), c == '#' && d.has(HashComments):
		return Comment, d.lineCommentEnd(sql, i)
	case c == '/' && next == '*':
		return Comment, d.blockCommentEnd(sql, i)
	case d.opensString(c):
		return String, d.stringEnd(sql, i)
	case c == '"', c == '`' && d.has(BacktickNames):
		return QuotedName, quotedEnd(sql, i, d.has(OnlyBackslashEscapes), !d.has(OnlyBackslashEscapes))
	case c == '$':
		if tag := d.dollarTag(sql[i:]); tag != "" {
			return String, endOf(sql, i+len(tag), tag)
		}
	}
	return Symbol, i + symbolSize(sql[i:])
}

const (
	space = 1 << iota
	letter
	digit
	dollar
)

var classes = func() (table [256]uint8) {
	for i := range table {
		switch c := lowerByte(byte(i)); {
		case c == ' ', '\t' <= c && c <= '\r':
			table[i] = space
		case 'a' <= c && c <= 'z', c == '_', c >= utf8.RuneSelf:
			table[i] = letter
		case '0' <= c && c <= '9':
			table[i] = digit
		case c == '$':
			table[i] = dollar
		}
	}
	return table
}()

func byteAt(sql string, i int) byte {
	if i < len(sql) {
		return sql[i]
	}
	return 0
}

func skip(sql string, i int, class uint8) int {
	for i < len(sql) && classes[sql[i]]&class != 0 {
		i++
	}
	return i
}

func endOf(sql string, from int, closer string) int {
	at := strings.Index(sql[from:], closer)
	if at < 0 {
		return unterminated
	}
	return from + at + len(closer)
}

// wideSpaceSize is the size of the non-ASCII space that text starts with, or 0.
func (d Dialect) wideSpaceSize(text string) int {
	if d.has(OnlyASCIISpaces) {
		return 0
	}
	switch r, size := utf8.DecodeRuneInString(text); {
	case r == 0xa0, 0x2000 <= r && r <= 0x200f, r == 0x202f, r == 0x205f, r == 0x2060, r == 0x3000, r == 0xfeff,
		(r == 0x1680 || r == 0x2028) && d.has(RareSpaces):
		return size
	}
	return 0
}

func (d Dialect) wordOrPrefixedString(sql string, start int) (Kind, int) {
	end := start + 1
	for end < len(sql) && classes[sql[end]]&(letter|digit|dollar) != 0 {
		if sql[end] >= utf8.RuneSelf && d.wideSpaceSize(sql[end:]) > 0 {
			break
		}
		end++
	}
	if end-start > 2 || !d.opensString(byteAt(sql, end)) {
		return Word, end
	}
	switch prefix := lowerASCII(sql[start:end]); {
	case prefix == "e" && d.has(EscapeStrings):
		return String, d.escapeStringEnd(sql, end)
	case prefix == "r" && d.has(RawStrings):
		return String, quotedEnd(sql, end, false, false)
	case d.has(ByteStrings) && (prefix == "r" || prefix == "b" || prefix == "rb" || prefix == "br"),
		!d.has(ByteStrings) && prefix == "x",
		!d.has(ByteStrings|NoBitStrings) && (prefix == "b" || prefix == "n"):
		// Even in a raw byte string, a backslash keeps the next quote from closing.
		return String, d.stringEnd(sql, end)
	}
	return Word, end
}

func (d Dialect) opensString(c byte) bool { return c == '\'' || c == '"' && d.has(DoubleQuotedStrings) }

func (d Dialect) stringEnd(sql string, i int) int {
	if d.has(TripleQuotes) && byteAt(sql, i+1) == sql[i] && byteAt(sql, i+2) == sql[i] {
		for j := i + 3; j < len(sql); j++ {
			if sql[j] == '\\' {
				j++
			} else if strings.HasPrefix(sql[j:], sql[i:i+3]) {
				return j + 3
			}
		}
		return unterminated
	}
	return quotedEnd(sql, i, d.has(BackslashEscapes), !d.has(OnlyBackslashEscapes))
}

// escapeStringEnd ends an E string. Its escapes carry on into a string on a later line.
func (d Dialect) escapeStringEnd(sql string, i int) int {
	for {
		end := quotedEnd(sql, i, true, true)
		if end == unterminated {
			return end
		}
		for i = skip(sql, end, space); strings.HasPrefix(sql[i:], "--"); {
			i = skip(sql, d.lineCommentEnd(sql, i), space)
		}
		if byteAt(sql, i) != '\'' || !strings.ContainsAny(sql[end:i], "\r\n") {
			return end
		}
	}
}

func quotedEnd(sql string, i int, backslashEscapes, doublingEscapes bool) int {
	quote := sql[i]
	for i++; i < len(sql); i++ {
		switch c := sql[i]; {
		case c == '\\' && backslashEscapes, c == quote && doublingEscapes && byteAt(sql, i+1) == quote:
			i++
		case c == quote:
			return i + 1
		}
	}
	return unterminated
}

// dollarTag returns the $tag$ that text starts with, or "".
func (d Dialect) dollarTag(text string) string {
	end := 1
	if d.has(DollarTags) && classes[byteAt(text, 1)] == letter {
		end = skip(text, 1, letter|digit)
	}
	if d.has(DollarQuotes) && byteAt(text, end) == '$' {
		return text[:end+1]
	}
	return ""
}

func (d Dialect) lineCommentEnd(sql string, i int) int {
	for ; i < len(sql) && sql[i] != '\n' && sql[i] != '\r'; i++ {
		if sql[i] == '\\' && d.has(ContinuedComments) && byteAt(sql, i+1) == '\n' {
			i++
		}
	}
	return i
}

func (d Dialect) blockCommentEnd(sql string, i int) int {
	if d.has(FlatComments) {
		return endOf(sql, i+2, "*/")
	}
	for depth := 0; i+1 < len(sql); i++ {
		switch sql[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			i++
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return unterminated
}

func (d Dialect) numberEnd(sql string, i int) int {
	if sql[i] == '0' && lowerByte(byteAt(sql, i+1)) == 'x' && !d.has(NoHexNumbers) {
		return skip(sql, i, letter|digit)
	}
	i = digitsEnd(sql, i)
	if byteAt(sql, i) == '.' {
		i = digitsEnd(sql, i+1)
	}
	if lowerByte(byteAt(sql, i)) == 'e' {
		exponent := i + 1
		if sign := byteAt(sql, exponent); sign == '+' || sign == '-' {
			exponent++
		}
		if classes[byteAt(sql, exponent)] == digit {
			i = digitsEnd(sql, exponent)
		}
	}
	if d.has(NumberSuffixes) {
		return skip(sql, i, letter|digit)
	}
	return i
}

func digitsEnd(sql string, i int) int {
	for i = skip(sql, i, digit); byteAt(sql, i) == '_' && classes[byteAt(sql, i+1)] == digit; {
		i = skip(sql, i+1, digit)
	}
	return i
}

func symbolSize(text string) int {
	if strings.HasPrefix(text, "->>") || strings.HasPrefix(text, "<=>") {
		return 3
	}
	switch text[:min(2, len(text))] {
	case "::", ":=", "<=", ">=", "<>", "!=", "==", "=>", "->", "||", "|>":
		return 2
	}
	return 1
}
