package dbtcontext

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/manifest"
)

// inlineEphemerals puts the ephemeral models that were referred to before sql,
// each after those that it reads.
func (c *context) inlineEphemerals(sql string) (string, error) {
	// An ephemeral is compiled on its own: with no batch, no table and its own config.
	in := *c.in
	in.Batch, in.Config, in.TableExists = nil, nil, false
	var ctes []string
	var seen []*manifest.Node
	var add func(nodes []*manifest.Node) error
	add = func(nodes []*manifest.Node) error {
		for _, node := range nodes {
			if slices.Contains(seen, node) {
				continue
			}
			seen = append(seen, node)
			inner := c.newContext(node, &in, c.trace)
			body, err := inner.renderNode()
			if err == nil {
				err = add(inner.ephemerals)
			}
			if err != nil {
				return err
			}
			ctes = append(ctes, c.cteName(node)+" as (\n"+body+"\n)")
		}
		return nil
	}
	if err := add(c.ephemerals); err != nil {
		return "", err
	}
	tokens, err := c.Project.Warehouse.Lex(sql)
	if err != nil {
		return "", jinja.Unsupportedf("its ephemeral parents cannot be placed: %v", err)
	}
	if c.Project.DbtVersion.AtLeast(2) {
		return injectAsDbt2(sql, tokens, strings.Join(ctes, ", ")), nil
	}
	return c.injectAsDbt1(sql, tokens, " "+strings.Join(ctes, ",  "))
}

func isWord(tokens []sqltext.Token, i int, word string) bool {
	return i < len(tokens) && tokens[i].Kind == sqltext.Word && strings.EqualFold(tokens[i].Text, word)
}

// skip returns the index of the first token from i on that is none of the kinds.
func skip(tokens []sqltext.Token, i int, kinds ...sqltext.Kind) int {
	for i < len(tokens) && slices.Contains(kinds, tokens[i].Kind) {
		i++
	}
	return i
}

// injectAsDbt1 reproduces where sqlparse puts the CTEs, for the SQL on which that is certain.
func (c *context) injectAsDbt1(sql string, tokens []sqltext.Token, ctes string) (string, error) {
	first := skip(tokens, 0, sqltext.Space, sqltext.Comment)
	hasWith := isWord(tokens, first, "with")
	depth := 0
	for i, token := range tokens {
		switch {
		case token.Text == "(":
			depth++
		case token.Text == ")":
			depth--
		case token.Text == ";", !hasWith && depth == 0 && isWord(tokens, i, "with"),
			i < first && token.Kind == sqltext.Comment && !strings.HasPrefix(token.Text, "--") && !strings.HasPrefix(token.Text, "/*") && !strings.HasPrefix(token.Text, "# "):
			return "", jinja.Unsupportedf("it is not certain where dbt puts its ephemeral parents, because of %q", token.Text)
		}
	}
	modern := c.Project.DbtVersion.AtLeast(1, 6)
	at, before, after := skip(tokens, 0, sqltext.Space), "with", " "
	if hasWith {
		at, before, after = skip(tokens, first+1, sqltext.Space), "", ", "
		if modern && isWord(tokens, at, "recursive") {
			at = skip(tokens, at+1, sqltext.Space)
		}
	}
	if at == len(tokens) {
		return "", jinja.Unsupportedf("it has no query")
	}
	if !modern {
		after = strings.TrimSuffix(after, " ")
	}
	offset := tokens[at].Offset
	return sql[:offset] + before + ctes + after + sql[offset:], nil
}

func injectAsDbt2(sql string, tokens []sqltext.Token, ctes string) string {
	at := skip(tokens, 0, sqltext.Space, sqltext.Comment)
	if !isWord(tokens, at, "with") {
		return "with " + ctes + "\n--EPHEMERAL-SELECT-WRAPPER-START\nselect * from (\n" + sql + "\n--EPHEMERAL-SELECT-WRAPPER-END\n)"
	}
	if next := skip(tokens, at+1, sqltext.Space, sqltext.Comment); isWord(tokens, next, "recursive") {
		at = next
	}
	offset := tokens[at].Offset + len(tokens[at].Text)
	return sql[:offset] + "  " + ctes + "," + sql[offset:]
}
