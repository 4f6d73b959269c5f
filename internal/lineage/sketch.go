package lineage

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// What stands in a sketch for Jinja that follows the partition, and for any other.
const partitionWord, JinjaWord = "_dbtpart_partition", "_dbtpart_jinja"

var (
	JinjaTag   = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	refCall    = regexp.MustCompile(`\b(?:ref|source)\s*\(\s*['"]([^'"]+)['"]\s*(?:,\s*['"]([^'"]+)['"])?`)
	onlyRef    = regexp.MustCompile(`^\{\{[-+]?\s*(?:ref|source)\s*\([^()]*\)\s*(\.render\(\))?\s*-?\}\}$`)
	jinjaClock = regexp.MustCompile(`\b(?:current_timestamp\w*|run_started_at|(?:utc)?now\s*\(|today\s*\()`)
)

// Sketch turns a node's source into SQL without evaluating it: every branch is taken, and only ref() and source()
// are filled in. It is for models that only dbt can compile, and to find the line of a finding: origin maps a token to its offset in the source.
func (r *Reader) Sketch(node *manifest.Node) (q *Query, origin func(token int) int) {
	source, _ := node.RawCode()
	source = manifest.WithoutComments(source)
	var sql strings.Builder
	type stretch struct {
		inSQL, inSource int
		isTag           bool
	}
	var stretches []stretch
	at := 0
	for _, tag := range append(JinjaTag.FindAllStringIndex(source, -1), []int{len(source), len(source)}) {
		stretches = append(stretches, stretch{sql.Len(), at, false})
		sql.WriteString(source[at:tag[0]])
		stretches = append(stretches, stretch{sql.Len(), tag[0], true})
		sql.WriteString(r.sketchTag(node, source[tag[0]:tag[1]]))
		at = tag[1]
	}
	q = r.Parse(sql.String())
	q.Varying = map[string]bool{}
	for _, token := range q.Tokens {
		if strings.Contains(token.Text, partitionWord) {
			q.Varying[token.Text] = true
		}
	}
	return q, func(token int) int {
		offset, in := q.Tokens[token].Offset, stretch{}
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

func (r *Reader) sketchTag(node *manifest.Node, tag string) string {
	if !strings.HasPrefix(tag, "{{") || strings.HasPrefix(strings.TrimLeft(tag, "{-+ \t\r\n"), "config") {
		return " "
	}
	if whole := onlyRef.FindStringSubmatch(tag); whole != nil {
		if i := slices.IndexFunc(node.Parents, func(parent *manifest.Node) bool { return MentionOf(parent, tag) >= 0 }); i >= 0 {
			var batch *dbtcontext.Batch
			if node.IsMicrobatch() && whole[1] == "" {
				batch = &dbtcontext.Batch{Window: r.model.At(trials[0]), Grain: r.model.Grain}
			}
			relation, _ := r.rewriter.Engine.Ref(node.Parents[i], batch).Str()
			return relation
		}
	}
	switch {
	case jinjaClock.MatchString(tag):
		return " current_timestamp "
	case strings.Contains(tag, "model.batch") || r.rewriter.NamesPartitionVar(tag):
		return partitionWord
	}
	return JinjaWord
}

// MentionOf returns the offset of the first ref() or source() of a parent in some Jinja, or -1.
func MentionOf(parent *manifest.Node, source string) int {
	if all := MentionsOf(parent, source); len(all) > 0 {
		return all[0]
	}
	return -1
}

// MentionsOf returns the offset of each.
func MentionsOf(parent *manifest.Node, source string) (offsets []int) {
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

// Inlined returns a node and the ephemeral models in its SQL.
func Inlined(node *manifest.Node) []*manifest.Node {
	nodes := []*manifest.Node{node}
	for i := 0; i < len(nodes); i++ {
		for _, parent := range nodes[i].Parents {
			if parent.IsEphemeral() && !slices.Contains(nodes, parent) {
				nodes = append(nodes, parent)
			}
		}
	}
	return nodes
}
