package sqltext

// Feature is a set of ways in which a dialect departs from standard SQL.
type Feature uint64

// The features of tokens, and then those of queries.
const (
	SlashComments     Feature = 1 << iota // two slashes start a line comment
	HashComments                          // so does #
	FlatComments                          // block comments do not nest
	ContinuedComments                     // a backslash continues a line comment

	BacktickNames
	DoubleQuotedStrings
	TripleQuotes
	BackslashEscapes     // in any string
	OnlyBackslashEscapes // a doubled quote is no escape, and a line break needs one
	BackslashSetting     // a session can turn BackslashEscapes on
	EscapeStrings        // E'...' has backslash escapes
	RawStrings           // r'...' has no escapes
	ByteStrings          // the prefixes are r, b, rb and br, in place of x, b and n
	NoBitStrings         // b and n are no prefixes
	DollarQuotes         // $$...$$
	DollarTags           // $tag$...$tag$
	Substitution         // ${name} is replaced before parsing, even inside a string

	OnlyASCIISpaces // other spaces are letters
	RareSpaces      // U+1680 and U+2028 are spaces too
	NoHexNumbers
	NumberSuffixes // as in 10L

	ArrowPipes             // ->> passes a result to another query
	FromFirst              // a query may start with FROM
	Minus                  // another name for EXCEPT
	UnreservedSetOperators // a column may be named union
	ShortAliasLists        // t (a) may rename only the first columns
	PrefixAliases          // name: expression
	TrailingExclude        // EXCLUDE takes a bare list, and applies to all items
	ExpandingFunctions     // a function such as unnest may give several columns
	CastsKeepNames         // cast(a as t) is named a
	ParenthesesKeepNames   // (a) is named a
	QuotedPaths            // one quoted name may hold a whole path
	UnitLast               // date_trunc takes the time, and then the unit
	TypeParameters         // struct<a int, b int> may stand anywhere
	CastTypeParameters     // the same, but only in a cast

	AsOfJoins             // ASOF and POSITIONAL
	SemiJoins             // SEMI and ANTI
	JoinsBindTighter      // USING after a comma sees only the tables since that comma
	MergedColumnsInPlace  // USING does not move the shared columns to the front
	UnstableMergedColumns // where t.* puts them depends on the version
	CorrelatedArrays      // `from t, t.items` reads an array of t
)
