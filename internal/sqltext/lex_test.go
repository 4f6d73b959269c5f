package sqltext_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/sqltext"
)

var adapters = []string{"postgres", "duckdb", "redshift", "snowflake", "bigquery", "databricks", "spark", "other"}

func TestLex(t *testing.T) {
	for _, c := range []struct {
		adapter, sql string
		want         []string // without spaces, each after the initial of its kind; Y is a symbol
	}{
		{"postgres", `'a\' "b""c"`, []string{`S'a\'`, `Q"b""c"`}},
		{"postgres", `E'a\'b' x`, []string{`SE'a\'b'`, "Wx"}},
		{"postgres", "e'a' -- c\n'\\'' x", []string{"Se'a' -- c\n'\\''", "Wx"}},
		{"postgres", "$a$ $$ ' $a$ $1 a$b$", []string{"S$a$ $$ ' $a$", "Y$", "N1", "Wa$b$"}},
		{"postgres", "/* /* */ ' */ a--b\rc", []string{"C/* /* */ ' */", "Wa", "C--b", "Wc"}},
		{"postgres", "a::b>=.5e-3->>1_000", []string{"Wa", "Y::", "Wb", "Y>=", "N.5e-3", "Y->>", "N1_000"}},
		{"postgres", "a\u00a0b", []string{"Wa\u00a0b"}},
		{"duckdb", "a\u00a0b // 2 #1", []string{"Wa", "Wb", "Y/", "Y/", "N2", "Y#", "N1"}},
		{"redshift", `'a\'b''c'`, []string{`S'a\'b''c'`}},
		{"snowflake", "/* /* */ $$'$$ $a$ // '", []string{"C/* /* */", "S$$'$$", "Y$", "Wa$", "C// '"}},
		{"bigquery", `'''a'b''' "c" '' rb'\'' # '`, []string{`S'''a'b'''`, `S"c"`, "S''", `Srb'\''`, "C# '"}},
		{"bigquery", "`a\\`b`.c", []string{"Q`a\\`b`", "Y.", "Wc"}},
		{"spark", "r'\\' \"a\\\"\" `a``b` 10L -- a\\\nb\nc", []string{`Sr'\'`, `S"a\""`, "Q`a``b`", "N10L", "C-- a\\\nb", "Wc"}},
		{"databricks", "as $$ it's; $$ $py$ $$ $py$ ${a} b\u2028c", []string{"Was", "S$$ it's; $$", "S$py$ $$ $py$", "Y$", "Y{", "Wa", "Y}", "Wb", "Wc"}},
		{"other", "`a` 'b\\'", []string{"Y`", "Wa", "Y`", `S'b\'`}},
	} {
		tokens, err := adapter.Spec(c.adapter).Lex(c.sql)
		var got []string
		for _, token := range tokens {
			if token.Kind != sqltext.Space {
				got = append(got, string(" CWQSNY"[token.Kind])+token.Text)
			}
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s %q: got %q, %v; want %q", c.adapter, c.sql, got, err, c.want)
		}
	}
}

func TestLexNamesTheLineOfWhatIsNeverClosed(t *testing.T) {
	for opener, what := range map[string]string{"'a": "string", "$x$a$$": "string", `"a`: "quoted name", "/* /* */": "comment"} {
		_, err := adapter.Spec("postgres").Lex("select\n" + opener + "\n")
		if want := "line 2: the " + what + " that starts here is never closed"; err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %s", opener, err, want)
		}
	}
}

func TestOnlyScanReadsTextOfAnyLength(t *testing.T) {
	d, long := adapter.Spec("postgres").Dialect, "select a from t where a in ("+strings.Repeat("1,", sqltext.MaxTokens/2)+"1)"
	_, lexErr := d.Lex(long)
	_, parseErr := d.Conjuncts(long)
	if statements, err := d.Split(long); !errors.Is(lexErr, sqltext.ErrTooManyTokens) || !errors.Is(parseErr, sqltext.ErrTooManyTokens) || len(statements) != 1 {
		t.Errorf("got %v, %v and %v", lexErr, parseErr, err)
	}
}

func TestSplit(t *testing.T) {
	got, err := adapter.Spec("postgres").Split("a ';'; -- ;\n; b (c; d) $$;$$ -- e\n;; /* f */")
	if want := []string{"a ';'", "b (c; d) $$;$$ -- e"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestTerminate(t *testing.T) {
	for _, c := range [][3]string{
		{"postgres", "a\n", "a;"},
		{"postgres", "a ; ;\n", "a;"},
		{"postgres", "a; b", "a; b;"},
		{"postgres", "a -- b;", "a -- b;\n;"},
		{"postgres", "a; -- b\n", "a -- b\n;"},
		{"postgres", "a; /* b\nc */", "a /* b\nc */;"},
		{"postgres", "a '--'", "a '--';"},
		{"duckdb", "a // b", "a // b;"},
		{"snowflake", "a // b", "a // b\n;"},
		{"bigquery", "a # b", "a # b\n;"},
		{"spark", "a -- b\\", "a -- b\\ \n;"},
		{"spark", "a -- b\\\nc", "a -- b\\\nc\n;"},
	} {
		if got := adapter.Spec(c[0]).Terminate(c[1]); got != c[2] {
			t.Errorf("%s %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestName(t *testing.T) {
	for _, c := range [][3]string{
		{"postgres", "AbÉ", "abÉ"},
		{"postgres", `"A""b"`, `A"b`},
		{"postgres", strings.Repeat("é", 40), strings.Repeat("é", 31)},
		{"duckdb", `"Ab"`, "ab"},
		{"redshift", `"Ab"`, "ab"},
		{"snowflake", "ab", "AB"},
		{"snowflake", `"ab"`, "ab"},
		{"bigquery", "`A\\`b`", "a`b"},
		{"spark", "`A``b`", "a`b"},
	} {
		d := adapter.Spec(c[0]).Dialect
		if tokens, _ := d.Lex(c[1]); d.Name(tokens[0]) != c[2] {
			t.Errorf("%s %s: got %s, want %s", c[0], c[1], d.Name(tokens[0]), c[2])
		}
	}
}

func TestQuoteString(t *testing.T) {
	for name, want := range map[string]string{
		"postgres":  "E'''\\\\\n${a}'",
		"duckdb":    "'''\\\n${a}'",
		"snowflake": "'''\\\\\n${a}'",
		"bigquery":  `'\'\\\n${a}'`,
		"spark":     "'\\'\\\\\n\\u0024{a}'",
	} {
		if got := adapter.Spec(name).QuoteString("'\\\n${a}"); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestConjuncts(t *testing.T) {
	for predicate, want := range map[string][]string{
		" -- nothing":                 nil,
		"a = 1 AND b = 'and' -- c":    {"a = 1", "b = 'and'"},
		"((a and (b and (c))) and d)": {"a", "b", "c", "d"},
		"(a) = (b) and not (c and d)": {"(a) = (b)", "not (c and d)"},
		"a and b or c":                {"a and b or c"},
		"(a or b) and c":              {"(a or b)", "c"},
		"(select a and b) and t.or":   {"(select a and b)", "t.or"},
		"a not between 1 and 2 and b": {"a not between 1 and 2", "b"},
		"case when end and b or c then case d when 1 then e end end and f": {"case when end and b or c then case d when 1 then e end end", "f"},
	} {
		if got, err := adapter.Spec("snowflake").Conjuncts(predicate); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", predicate, got, err, want)
		}
	}
	for _, predicate := range []string{"a and", "and a", "(a", "a)", "(a]", "case when a and b", "'a", strings.Repeat("(", 1e6)} {
		if got, err := adapter.Spec("postgres").Conjuncts(predicate); err == nil {
			t.Errorf("%.20s: got %q, want an error", predicate, got)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add(model)
	f.Add("a'\\\"`\n$$ -- ; /*")
	for _, c := range columnCases {
		f.Add(c.query)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		for _, name := range adapters {
			d := adapter.Spec(name).Dialect
			if tokens, _ := d.Lex(d.QuoteString(sql)); len(tokens) != 1 || tokens[0].Kind != sqltext.String {
				t.Fatalf("%s: the quoted string lexes as %v", name, tokens)
			}
			if tokens, _ := d.Lex(d.QuoteName(sql)); len(tokens) != 1 || d.Unquote(tokens[0]) != sql {
				t.Fatalf("%s: the quoted name lexes as %v", name, tokens)
			}
			columns, _ := d.OutputColumns(sql, tableColumns)
			for _, c := range columns {
				if tokens, _ := d.Lex(c); len(tokens) != 1 || !tokens[0].IsName() {
					t.Fatalf("%s: column %q is no name", name, c)
				}
			}
			if pieces, err := d.Conjuncts(sql); err == nil && slices.Contains(pieces, "") {
				t.Fatalf("%s: an empty conjunct", name)
			}
			tokens, err := d.Lex(sql)
			if err != nil {
				continue
			}
			var joined strings.Builder
			for _, token := range tokens {
				if token.Offset != joined.Len() {
					t.Fatalf("%s: %v is misplaced", name, token)
				}
				joined.WriteString(token.Text)
			}
			if joined.String() != sql {
				t.Fatalf("%s: the tokens join to %q", name, joined.String())
			}
			tokens, _ = d.Lex(d.Terminate(sql))
			code := slices.DeleteFunc(tokens, sqltext.Token.IsBlank)
			if n := len(code); n == 0 || code[n-1].Text != ";" || n > 1 && code[n-2].Text == ";" {
				t.Fatalf("%s: terminated as %q", name, d.Terminate(sql))
			}
		}
	})
}

func BenchmarkLex(b *testing.B) {
	b.SetBytes(int64(len(model)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := adapter.Spec("postgres").Lex(model); err != nil {
			b.Fatal(err)
		}
	}
}
