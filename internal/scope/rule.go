package scope

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/manifest"
)

// Kind is which rows a test reads.
type Kind string

// The kinds of scope.
const (
	// Rows is those that the run wrote.
	Rows Kind = "rows"
	// Keys is those, anywhere in the table, that share a key with one that the run wrote.
	Keys Kind = "keys"
	// Partitions is those in the partitions that the run wrote to.
	Partitions Kind = "partitions"
	Whole      Kind = "whole"
)

// Test is a data test, evaluated.
type Test struct {
	// Name is a generic test's, with its package: not_null, dbt_utils.recency. A singular test has none.
	Name      string
	Arguments gjson.Result
	// Overridden is set when a macro other than the original gives the test's SQL.
	Overridden bool
	// OptedIn is meta.dbtpart.scope: true.
	OptedIn bool
	// Select gives the failing rows. Source is the text in it that stands for the
	// table, which is Relation unless a where applies.
	Select, Source, Relation string
}

// Rule says how a test is narrowed.
type Rule struct {
	Kind Kind
	Why  string
	// ClockConditions compare the stamp with the clock, and give way to the scope.
	ClockConditions []string
	// Everywhere is set when each mention of the table is narrowed, and not only the first.
	Everywhere bool

	keys        []string
	nullsDiffer bool // rows with a null in the key are never duplicates
	alias       string
}

func names(prefix, list string) (all []string) {
	for name := range strings.FieldsSeq(list) {
		all = append(all, prefix+name)
	}
	return all
}

var (
	rowTests = slices.Concat(
		names("", "not_null accepted_values"),
		names("dbt_utils.", "accepted_range expression_is_true not_accepted_values not_empty_string"),
		names("dbt_expectations.expect_", `column_distinct_values_to_be_in_set column_pair_values_A_to_be_greater_than_B
			column_pair_values_to_be_equal column_pair_values_to_be_in_set column_value_lengths_to_be_between
			column_value_lengths_to_equal select_column_values_to_be_unique_within_record`),
		names("dbt_expectations.expect_column_values_to_", `be_between be_in_set be_null not_be_in_set not_be_null
			match_like_pattern match_like_pattern_list match_regex match_regex_list
			not_match_like_pattern not_match_like_pattern_list not_match_regex not_match_regex_list`))
	childTests = []string{"relationships", "dbt_utils.relationships_where"}
	// keyTests gives the argument that holds each one's key.
	keyTests = map[string]string{
		"unique": "column_name", "dbt_utils.unique_combination_of_columns": "combination_of_columns",
		"dbt_expectations.expect_column_values_to_be_unique":    "column_name",
		"dbt_expectations.expect_compound_columns_to_be_unique": "column_list",
	}
	aggregates = names("", `count count_if countif sum avg min max median mode stddev stddev_pop stddev_samp variance var_pop var_samp
		bool_and bool_or every logical_and logical_or array_agg string_agg listagg approx_count_distinct percentile_cont percentile_disc group having`)
)

func whole(why string) Rule { return Rule{Kind: Whole, Why: why} }

// Decide returns a test's rule. Stamp and partition are the table's columns of those roles.
func (n Narrower) Decide(test Test, stamp, partition Column) Rule {
	rule := n.byMeaning(test, partition)
	if rule.Kind == Whole && test.OptedIn {
		rule = Rule{Kind: Rows, Why: "meta.dbtpart.scope opts it in", Everywhere: true}
	}
	if rule.Kind == Whole {
		return rule
	}
	rule.alias = " dbt_subquery"
	why := n.place(test, &rule)
	if why == "" {
		rule.ClockConditions, why = n.clockConditions(test, stamp)
	}
	if why != "" {
		return whole(why)
	}
	if len(rule.ClockConditions) > 0 {
		rule.Why += "; the scope replaces its where on " + stamp.SQL
	}
	return rule
}

func (n Narrower) byMeaning(test Test, partition Column) Rule {
	isRow, isChild, keyArgument := slices.Contains(rowTests, test.Name), slices.Contains(childTests, test.Name), keyTests[test.Name]
	switch {
	case test.Name == "":
		return whole("it is a singular test")
	case !isRow && !isChild && keyArgument == "":
		return whole(test.Name + " is not known to judge each row alone")
	case test.Overridden:
		return whole("the project has its own " + test.Name)
	}
	tokens := n.words(strings.ReplaceAll(test.Select, test.Source, " source "))
	// This one numbers the rows to look within each.
	numbersRows := strings.HasSuffix(test.Name, "_within_record")
	switch {
	case holds(tokens, "over", "qualify") && !numbersRows, !isChild && strings.Count(test.Select, test.Relation) != 1,
		isRow && !numbersRows && strings.HasPrefix(test.Name, "dbt_expectations.") && aggregatesIn(tokens):
		return whole("its arguments compare rows with one another")
	case isRow:
		return Rule{Kind: Rows, Why: "it judges each row alone"}
	case isChild && strings.Contains(test.Arguments.Get("column_name").Str, test.Relation):
		return whole("its arguments compare rows with one another")
	case isChild:
		return Rule{Kind: Rows, Why: "new rows are checked against the whole parent"}
	}
	return n.byKey(test, manifest.Strings(test.Arguments.Get(keyArgument)), partition)
}

func aggregatesIn(tokens []sqltext.Token) bool {
	for i, token := range tokens[:max(len(tokens)-1, 0)] {
		if isOneOf(token, aggregates...) && (isOneOf(tokens[i+1], "(", "by") || token.Is("having")) {
			return true
		}
	}
	return false
}

func (n Narrower) byKey(test Test, keys []string, partition Column) Rule {
	rule := Rule{Kind: Keys, Why: "new keys are checked against the whole table", nullsDiffer: test.Name == "unique"}
	for _, key := range keys {
		if manifest.HasJinja(key) || strings.HasPrefix(key, "var(") || strings.HasPrefix(key, "env_var(") {
			return whole("its key is made by Jinja")
		}
		if test.Arguments.Get("quote_columns").Bool() {
			key = n.QuoteName(key)
		}
		tokens, _ := n.Lex(key)
		if !n.isExpression(tokens) {
			return whole("its key is not a column or a plain expression")
		}
		if len(tokens) > 1 || !tokens[0].IsName() {
			key = "(" + key + ")"
		} else if n.Name(tokens[0]) == partition.Name && !rule.nullsDiffer {
			return Rule{Kind: Partitions, Why: "its key includes the partition column", keys: []string{key}}
		}
		rule.keys = append(rule.keys, key)
	}
	if len(rule.keys) == 0 {
		return whole("it has no key")
	}
	return rule
}

// isExpression reports whether tokens mean the same in parentheses as they do in a GROUP BY.
func (n Narrower) isExpression(tokens []sqltext.Token) bool {
	depth := 0
	for _, token := range tokens {
		switch {
		case token.Is("("), token.Is("["):
			depth++
		case token.Is(")"), token.Is("]"):
			depth--
		case token.Kind == sqltext.Comment, token.Is("select"), depth == 0 && token.Is(","):
			return false
		}
	}
	return slices.ContainsFunc(tokens, sqltext.Token.IsName)
}

// place checks that replacing the text of the test's source narrows the table and nothing
// else, and chooses the alias. It says why not, or returns "".
func (n Narrower) place(test Test, rule *Rule) string {
	const unclear = "it is not clear where it reads the table"
	tokens, source := n.words(test.Select), n.words(test.Source)
	var aliased []bool
	for i := 0; len(source) > 0 && i+len(source) <= len(tokens); i++ {
		if !strings.HasPrefix(test.Select[tokens[i].Offset:], test.Source) {
			continue
		}
		rest := tokens[i+len(source):]
		if tokens[i+len(source)-1].Text != source[len(source)-1].Text || i == 0 || !isOneOf(tokens[i-1], "from", "join", ",") || len(rest) > 0 && rest[0].Is(".") {
			return unclear
		}
		aliased = append(aliased, len(rest) > 0 && (rest[0].Is("as") || rest[0].IsName() && !isOneOf(rest[0], afterTable...)))
		if !rule.Everywhere {
			if tokens[i].Offset != strings.Index(test.Select, test.Source) {
				return unclear
			}
			break
		}
	}
	switch {
	case len(aliased) == 0, slices.Contains(aliased, !aliased[0]), rule.Everywhere && len(aliased) != strings.Count(test.Select, test.Source):
		return unclear
	case aliased[0]:
		rule.alias = ""
	case test.Source == test.Relation && (rule.Everywhere || qualifies(tokens, source[len(source)-1], n)):
		rule.alias = " " + source[len(source)-1].Text
	}
	return ""
}

// qualifies reports whether a table's name stands before a column's, as in orders.id.
func qualifies(tokens []sqltext.Token, table sqltext.Token, n Narrower) bool {
	for i := 1; i+1 < len(tokens); i++ {
		if tokens[i+1].Is(".") && !tokens[i-1].Is(".") && tokens[i].IsName() && n.Name(tokens[i]) == n.Name(table) {
			return true
		}
	}
	return false
}

var afterTable = names("", "where group having order limit union intersect except join left right full inner cross natural on using window qualify")
