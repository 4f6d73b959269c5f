package check

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// trials differ in every field, and the second is the end of a day, a month and a year.
var trials = [2]time.Time{time.Date(2024, 6, 12, 10, 0, 0, 0, time.UTC), time.Date(2023, 12, 31, 23, 0, 0, 0, time.UTC)}

// modelSQL is what is known of a model's SQL.
type modelSQL struct {
	windows [2]partition.Window
	// written holds the trials' writes. Each may be without a SELECT.
	written [2]*project.SQL
	// known says that query is dbt's SQL. Otherwise it is a sketch.
	known    bool
	query    *query
	second   *query // of the second trial; nil unless known
	firstRun *query // nil if it is not known
	// loadsHistory says that a first run is the same whichever partition it is called for.
	loadsHistory bool
}

func (s *checkedModel) readSQL() *modelSQL {
	sql := &modelSQL{}
	for i, at := range trials {
		sql.windows[i] = s.Partitioned.At(time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), 0, 0, 0, s.Partitioned.Location()))
		sql.written[i] = s.compile(project.Request{Window: sql.windows[i]})
	}
	if first := s.compile(project.Request{Window: sql.windows[0], FirstRun: true}); first.Select != "" && first.Select != sql.written[0].Select {
		sql.firstRun = s.parse(first.Select)
		sql.loadsHistory = first.Select == s.compile(project.Request{Window: sql.windows[1], FirstRun: true}).Select
	}
	sql.known = sql.written[0].Select != "" && sql.written[1].Select != ""
	if !sql.known {
		sql.query, _ = s.sketch(s.Node)
		return sql
	}
	sql.query = s.parse(sql.written[0].Select)
	sql.second = s.parse(sql.written[1].Select)
	sql.query.varying = sql.query.wordsMissingFrom(sql.second)
	return sql
}

func (s *checkedModel) compile(request project.Request) *project.SQL {
	sql, err := s.Compile(request)
	// checkWrite reports what is wrong with the config, on any route.
	if err != nil && sql.Select == "" {
		s.reportError(err, manifest.Place{})
	}
	return sql
}

// query is SQL as tokens, without its spaces and comments.
type query struct {
	dialect sqltext.Dialect
	tokens  []sqltext.Token
	// within holds, for each token, the index of the parenthesis around it, or -1.
	within []int
	// varying holds the texts of the tokens that follow the partition.
	varying map[string]bool
}

func (s *checkedModel) parse(sql string) *query {
	q := &query{dialect: s.project.Rewriter.Dialect}
	open := -1
	// What comes before a fault can still be checked, and the warehouse reports the fault.
	_ = q.dialect.Scan(sql, func(token sqltext.Token) {
		if token.IsBlank() || len(q.tokens) == sqltext.MaxTokens {
			return
		}
		if token.Is(")") && open >= 0 {
			open = q.within[open]
		}
		q.tokens, q.within = append(q.tokens, token), append(q.within, open)
		if token.Is("(") {
			open = len(q.tokens) - 1
		}
	})
	return q
}

// at returns a token, or an empty one past either end.
func (q *query) at(i int) sqltext.Token {
	if i < 0 || i >= len(q.tokens) {
		return sqltext.Token{}
	}
	return q.tokens[i]
}

func (q *query) isAny(i int, words ...string) bool { return slices.ContainsFunc(words, q.at(i).Is) }

// name returns a token as a name, in lower case, or "".
func (q *query) name(i int) string {
	if !q.at(i).IsName() {
		return ""
	}
	return strings.ToLower(q.dialect.Unquote(q.at(i)))
}

// closing returns the index of the parenthesis that closes the one at open, or the end.
func (q *query) closing(open int) int {
	end := open + 1
	for end < len(q.tokens) && (open < 0 || q.within[end] >= open) {
		end++
	}
	return end
}

func (q *query) sameAs(other *query) bool {
	return slices.EqualFunc(q.tokens, other.tokens, func(a, b sqltext.Token) bool { return a.Text == b.Text })
}

// wordsMissingFrom returns the texts that stand more often in q than in other.
func (q *query) wordsMissingFrom(other *query) map[string]bool {
	counts := map[string]int{}
	for _, token := range other.tokens {
		counts[token.Text]++
	}
	missing := map[string]bool{}
	for _, token := range q.tokens {
		counts[token.Text]--
		if counts[token.Text] < 0 && token.Kind != sqltext.Symbol {
			missing[token.Text] = true
		}
	}
	return missing
}

// find returns each index at which the tokens of another query stand.
func (q *query) find(part *query) (found []int) {
	for i := range q.tokens {
		end := i + len(part.tokens)
		if len(part.tokens) > 0 && end <= len(q.tokens) && !q.at(i-1).Is(".") && !q.at(end).Is(".") && (&query{tokens: q.tokens[i:end]}).sameAs(part) {
			found = append(found, i)
		}
	}
	return found
}

// What stands in a sketch for Jinja that follows the partition, and for any other.
const partitionWord, jinjaWord = "_dbtpart_partition", "_dbtpart_jinja"

var (
	jinjaTag   = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	refCall    = regexp.MustCompile(`\b(?:ref|source)\s*\(\s*['"]([^'"]+)['"]\s*(?:,\s*['"]([^'"]+)['"])?`)
	onlyRef    = regexp.MustCompile(`^\{\{[-+]?\s*(?:ref|source)\s*\([^()]*\)\s*(\.render\(\))?\s*-?\}\}$`)
	jinjaClock = regexp.MustCompile(`\b(?:current_timestamp\w*|run_started_at|(?:utc)?now\s*\(|today\s*\()`)
)

// sketch turns a node's source into SQL without evaluating it: every branch is taken, and only ref() and source()
// are filled in. It is for models that only dbt can compile, and to find the line of a finding: origin maps a token to its offset in the source.
func (s *checkedModel) sketch(node *manifest.Node) (q *query, origin func(token int) int) {
	source, _ := node.RawCode()
	source = manifest.WithoutComments(source)
	var sql strings.Builder
	type stretch struct {
		inSQL, inSource int
		isTag           bool
	}
	var stretches []stretch
	at := 0
	for _, tag := range append(jinjaTag.FindAllStringIndex(source, -1), []int{len(source), len(source)}) {
		stretches = append(stretches, stretch{sql.Len(), at, false})
		sql.WriteString(source[at:tag[0]])
		stretches = append(stretches, stretch{sql.Len(), tag[0], true})
		sql.WriteString(s.sketchTag(node, source[tag[0]:tag[1]]))
		at = tag[1]
	}
	q = s.parse(sql.String())
	q.varying = map[string]bool{}
	for _, token := range q.tokens {
		if strings.Contains(token.Text, partitionWord) {
			q.varying[token.Text] = true
		}
	}
	return q, func(token int) int {
		offset, in := q.tokens[token].Offset, stretch{}
		for _, next := range stretches {
			if next.inSQL <= offset {
				in = next
			}
		}
		if in.isTag {
			return in.inSource
		}
		return in.inSource + offset - in.inSQL
	}
}

func (s *checkedModel) sketchTag(node *manifest.Node, tag string) string {
	if !strings.HasPrefix(tag, "{{") || strings.HasPrefix(strings.TrimLeft(tag, "{-+ \t\r\n"), "config") {
		return " "
	}
	if whole := onlyRef.FindStringSubmatch(tag); whole != nil {
		if i := slices.IndexFunc(node.Parents, func(parent *manifest.Node) bool { return mentionOf(parent, tag) >= 0 }); i >= 0 {
			var batch *dbtcontext.Batch
			if node.IsMicrobatch() && whole[1] == "" {
				batch = &dbtcontext.Batch{Window: s.Partitioned.At(trials[0]), Grain: s.Partitioned.Grain}
			}
			relation, _ := s.project.Rewriter.Engine.Ref(node.Parents[i], batch).Str()
			return relation
		}
	}
	switch {
	case jinjaClock.MatchString(tag):
		return " current_timestamp "
	case strings.Contains(tag, "model.batch") || s.project.Rewriter.NamesPartitionVar(tag):
		return partitionWord
	}
	return jinjaWord
}

// mentionOf returns the offset of the first ref() or source() of a parent in some Jinja, or -1.
func mentionOf(parent *manifest.Node, source string) int {
	if all := mentionsOf(parent, source); len(all) > 0 {
		return all[0]
	}
	return -1
}

func mentionsOf(parent *manifest.Node, source string) (offsets []int) {
	for _, match := range refCall.FindAllStringSubmatchIndex(source, -1) {
		name := source[match[2]:match[3]]
		if match[4] >= 0 {
			name = source[match[4]:match[5]]
		}
		if name == parent.Name && (parent.Kind == "source") == (source[match[0]] == 's') {
			offsets = append(offsets, match[0])
		}
	}
	return offsets
}

// placeOf returns the first place that find gives in the model, its ephemeral parents or its macros.
func (s *checkedModel) placeOf(find func(source string) int) manifest.Place {
	for _, node := range s.inlined() {
		source, _ := node.RawCode()
		if at := find(manifest.WithoutComments(source)); at >= 0 {
			return s.places.InSource(node, at)
		}
	}
	for _, macro := range s.Partitioned.Reach.Macros {
		if at := find(manifest.WithoutComments(macro.Source)); at >= 0 && macro.Package == s.project.ProjectName {
			return s.places.InMacro(macro, at)
		}
	}
	return s.places.InSource(s.Node, 0)
}

func (s *checkedModel) placeOfMention(parent *manifest.Node) manifest.Place {
	return s.placeOf(func(source string) int { return mentionOf(parent, source) })
}

// inlined returns the model and the ephemeral models in its SQL.
func (s *checkedModel) inlined() []*manifest.Node {
	nodes := []*manifest.Node{s.Node}
	for i := 0; i < len(nodes); i++ {
		for _, parent := range nodes[i].Parents {
			if parent.IsEphemeral() && !slices.Contains(nodes, parent) {
				nodes = append(nodes, parent)
			}
		}
	}
	return nodes
}
