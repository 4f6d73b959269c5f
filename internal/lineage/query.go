package lineage

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
)

var (
	clockWords     = strings.Fields("current_timestamp current_date current_datetime localtimestamp sysdate")
	clockFunctions = strings.Fields(`now today getdate curdate systimestamp get_current_timestamp clock_timestamp
		statement_timestamp transaction_timestamp`)
	ClockInSource = regexp.MustCompile(`(?i)` + jinjaClock.String() + `|\b(?:` + strings.Join(clockWords, "|") + `)\b|\b(?:` + strings.Join(clockFunctions, "|") + `)\s*\(`)
)

// IsClock reports whether a token gives the current time.
func (q *Query) IsClock(at int) bool {
	return q.At(at).Kind == sqltext.Word && !q.At(at-1).Is(".") && (q.IsAny(at, clockWords...) || (q.At(at+1).Is("(") && q.IsAny(at, clockFunctions...)))
}

// CTEName returns the index of the name of the CTE whose body starts at a parenthesis.
func (q *Query) CTEName(open int) int {
	at := open - 1
	for q.IsAny(at, "as", "not", "materialized") {
		at--
	}
	if q.At(at).Is(")") && at > 0 { // a list of columns
		at = q.Within[at-1] - 1
	}
	return at
}

// StartsQuery reports whether a parenthesis, or -1 for the whole, holds a query.
func (q *Query) StartsQuery(open int) bool { return open < 0 || q.IsAny(open+1, "select", "with", "(") }

// AfterTable holds the keywords that can follow a table, and so are no alias.
var AfterTable = strings.Fields(`where join inner left right full cross natural on using group order having limit offset fetch for
	union intersect except window tablesample returning ` + JinjaWord)

// Query is SQL as tokens, without its spaces and comments.
type Query struct {
	dialect sqltext.Dialect
	Tokens  []sqltext.Token
	// Within holds, for each token, the index of the parenthesis around it, or -1.
	Within []int
	// Varying holds the texts of the tokens that follow the partition.
	Varying map[string]bool
	// passesExtremes has Term read min(x) and max(x) as x.
	passesExtremes bool
}

// Parse lexes SQL in the project's dialect.
func (r *Reader) Parse(sql string) *Query {
	q := &Query{dialect: r.rewriter.Dialect}
	open := -1
	// What comes before a fault can still be checked, and the warehouse reports the fault.
	_ = q.dialect.Scan(sql, func(token sqltext.Token) {
		if token.IsBlank() || len(q.Tokens) == sqltext.MaxTokens {
			return
		}
		if token.Is(")") && open >= 0 {
			open = q.Within[open]
		}
		q.Tokens, q.Within = append(q.Tokens, token), append(q.Within, open)
		if token.Is("(") {
			open = len(q.Tokens) - 1
		}
	})
	return q
}

// At returns a token, or an empty one past either end.
func (q *Query) At(i int) sqltext.Token {
	if i < 0 || i >= len(q.Tokens) {
		return sqltext.Token{}
	}
	return q.Tokens[i]
}

// IsAny reports whether a token is one of some keywords or symbols.
func (q *Query) IsAny(i int, words ...string) bool { return slices.ContainsFunc(words, q.At(i).Is) }

// Name returns a token as a name, in lower case, or "".
func (q *Query) Name(i int) string {
	if !q.At(i).IsName() {
		return ""
	}
	return strings.ToLower(q.dialect.Unquote(q.At(i)))
}

// Closing returns the index of the parenthesis that closes the one at open, or the end.
func (q *Query) Closing(open int) int {
	end := open + 1
	for end < len(q.Tokens) && (open < 0 || q.Within[end] >= open) {
		end++
	}
	return end
}

// SameAs reports whether two queries differ only in spaces and comments.
func (q *Query) SameAs(other *Query) bool {
	return slices.EqualFunc(q.Tokens, other.Tokens, func(a, b sqltext.Token) bool { return a.Text == b.Text })
}

// WordsMissingFrom returns the texts that stand more often in q than in other.
func (q *Query) WordsMissingFrom(other *Query) map[string]bool {
	counts := map[string]int{}
	for _, token := range other.Tokens {
		counts[token.Text]++
	}
	missing := map[string]bool{}
	for _, token := range q.Tokens {
		counts[token.Text]--
		if counts[token.Text] < 0 && token.Kind != sqltext.Symbol {
			missing[token.Text] = true
		}
	}
	return missing
}

// Find returns each index at which the tokens of another query stand.
func (q *Query) Find(part *Query) (found []int) {
	for i := range q.Tokens {
		end := i + len(part.Tokens)
		if len(part.Tokens) > 0 && end <= len(q.Tokens) && !q.At(i-1).Is(".") && !q.At(end).Is(".") && (&Query{Tokens: q.Tokens[i:end]}).SameAs(part) {
			found = append(found, i)
		}
	}
	return found
}
