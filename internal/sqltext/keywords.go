package sqltext

import "strings"

// wordClass says what a word may be other than a name. The lists are unions over
// the warehouses: a word too many costs an answer or a pair of quotes, never a wrong answer.
type wordClass uint8

const (
	syntax   wordClass = 1 << iota // starts, joins or ends expressions and clauses
	constant                       // a whole expression that is no column
	suffix                         // may continue a type or an interval
	reserved                       // needs quotes in a column list, as syntax and constant do
)

var wordClasses = func() map[string]wordClass {
	table := map[string]wordClass{}
	for class, words := range map[wordClass]string{
		syntax: `all and anti as asc asof asymmetric at between binary by case collate connect_by_root cross desc distinct
			div else end escape except exclude fetch for from full glob group having ilike in inner intersect into is isnull
			join lambda lateral left like limit match_condition match_recognize minus natural not notnull offset on only
			operator or order outer over overlaps pivot positional prior qualify regexp right rlike select semi similar
			symmetric table tablesample then to uescape union unpivot using variadic when where window with`,
		constant: `current_catalog current_date current_datetime current_role current_schema current_time current_timestamp
			current_user current_user_id default false localtime localtimestamp null session_user sysdate system_user true user`,
		suffix: `array centuries century char character day dayofweek dayofyear days decade decades hour hours isoweek isoyear
			microsecond microseconds millennia millennium millisecond milliseconds minute minutes month months nanosecond
			nanoseconds precision quarter quarters second seconds varying week weeks year years`,
		reserved: `aes128 aes256 allowoverwrite alter analyse analyze any array assert_rows_modified authorization az64 backup
			blanksasnull both bytedict bzip2 cast check collation column columns concurrently connect constraint contains
			create credentials cube current deferrable define deflate defrag delete delta delta32k describe disable do drop
			emptyasnull enable encode encrypt encryption enum exists explicit extract following foreign freeze generated
			globaldict256 globaldict64k grant grouping groups gzip hash identity if ignore increment initially insert interval
			language leading lookup lun luns lzo lzop map merge mostly16 mostly32 mostly8 new no nulls of off offline oid old
			open parallel partition percent permissions pivot_longer pivot_wider placing preceding primary proto range raw
			readratio recover recursive references rejectlog resort respect restore returning revoke rollup row rows sample
			set show snapshot some start struct summarize system tag tdes text255 text32k timestamp top trailing treat trigger
			truncatecolumns try_cast unbounded unique unnest unpack update values verbose wallet whenever within without`,
	} {
		for word := range strings.FieldsSeq(words) {
			table[word] |= class
		}
	}
	return table
}()

func classOf(token Token) wordClass {
	var lowered [20]byte
	if token.Kind != Word || len(token.Text) > len(lowered) {
		return 0
	}
	for i := range len(token.Text) {
		lowered[i] = lowerByte(token.Text[i])
	}
	return wordClasses[string(lowered[:len(token.Text)])]
}

// isPlainName reports whether a token that stands alone is certainly a name.
func isPlainName(token Token) bool { return token.IsName() && classOf(token)&(syntax|constant) == 0 }
