package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

// obstacle says why rows cannot be recomputed and compared. It is neither a failure nor a difference.
type obstacle string

func (o obstacle) Error() string { return string(o) }

func cannot(format string, args ...any) error { return obstacle(fmt.Sprintf(format, args...)) }

// modelObstacle returns what keeps all of the model's partitions from being recomputed alone, or nil.
func (a *auditor) modelObstacle() error {
	if reason := a.Unverified[a.model]; reason != "" {
		return obstacle(reason)
	}
	if a.model.Order == partition.Cumulative {
		return cannot("it reads its own table, so a partition's rows depend on when it ran")
	}
	if input := a.inputOfOnePartition(a.model.Node, manifest.Selection{}); input != nil {
		return cannot("it reads %s, which holds the rows of one partition at a time", input.Label)
	}
	return nil
}

// inputOfOnePartition finds an unpartitioned model above a node that is built with the partition's var.
// The graph does not have one that was excluded.
func (a *auditor) inputOfOnePartition(node *manifest.Node, seen manifest.Selection) *manifest.Node {
	p := a.Graph.Project
	for _, parent := range node.Parents {
		if seen[parent] || parent.Kind != "model" || p.IsPartitioned(parent) {
			continue
		}
		seen[parent] = true
		if !parent.IsEphemeral() && p.Rewriter.ReadsPartition(p.Reaches.Of(parent)) {
			return parent
		}
		if found := a.inputOfOnePartition(parent, seen); found != nil {
			return found
		}
	}
	return nil
}

// writeObstacle returns what makes a write leave other rows than its SELECT gives, or nil.
func (a *auditor) writeObstacle(sql *project.SQL, s statement) error {
	hasHooks := len(a.model.Hooks("pre-hook"))+len(a.model.Hooks("post-hook")) > 0
	switch effect := a.spec.Effect(s.config); {
	case sql.Select == "":
		return cannot("only dbt can make its SELECT: %s", sql.Reason)
	case a.spec.ReplacesTable(s.config):
		return cannot("each partition replaces its whole table")
	case effect == warehouse.Undeclared:
		return cannot("what its strategy %s does with the rows cannot be told", a.spec.Strategy(s.config))
	case s.match.Accumulates:
		return cannot("its merge computes new values from the stored ones")
	case s.match.KeepsColumns, s.match.KeepsRows:
		return cannot("its merge keeps some of the stored values")
	case sql.Route == rewrite.Dbt && (hasHooks || effect == warehouse.UpdatesKeys):
		return cannot("only dbt can tell what its write does: %s", sql.Reason)
	}
	return nil
}

// setupOf returns the statements of the header and the pre-hooks that ready a session for the SELECT.
// It runs none that could change a table, and gives an obstacle where the rows depend on one.
func (a *auditor) setupOf(sql *project.SQL, config warehouse.Config) (setup []string, err error) {
	for _, hook := range slices.Concat(sql.Write.PreHooks, sql.Write.PostHooks) {
		for _, statement := range a.split(hook.SQL) {
			if a.writesTo(statement, a.model.Node) {
				return nil, cannot("a hook writes to its table")
			}
		}
	}
	for _, hook := range sql.Write.PreHooks {
		for _, statement := range a.split(hook.SQL) {
			if a.opensWith(statement, sessionOnly...) {
				setup = append(setup, statement)
			} else if input := a.writtenInput(statement, sql.Select); input != "" {
				return nil, cannot("a pre-hook writes to %s, which it reads", input)
			}
		}
	}
	header, _ := config["sql_header"].(string)
	if sql.Script.Statements != nil && sql.Script.Index(render.Header) < 0 {
		header = "" // the adapter does not run it
	}
	statements := a.split(header)
	for i, statement := range statements {
		if a.makesRoom(statement, statements[i+1:]) {
			continue
		}
		if !a.opensWith(statement, sessionOnly...) && !a.opensWith(statement, "select") {
			return nil, cannot("its sql_header may change more than the session")
		}
		setup = append(setup, statement)
	}
	return setup, nil
}

// makesRoom reports whether a statement only drops what a later one creates as temporary. A new session does not need it.
func (a *auditor) makesRoom(statement string, later []string) bool {
	words := a.words(statement)
	if len(words) != 5 || !a.opensWith(statement, "drop table if exists", "drop view if exists") {
		return false
	}
	made := words[1] + " " + words[4]
	return slices.ContainsFunc(later, func(next string) bool { return a.opensWith(next, "create temp "+made, "create temporary "+made) })
}

// sessionOnly are the first words of statements whose effect ends with the session.
var sessionOnly = []string{
	"set", "reset", "use", "load", "declare", "alter session", "select set_config",
	"create temp", "create temporary", "create or replace temp", "create or replace temporary",
}

// split returns a script's statements, or all of it as one if it is not complete SQL.
func (a *auditor) split(script string) []string {
	statements, err := a.spec.Split(script)
	if err != nil {
		return []string{script}
	}
	return slices.DeleteFunc(statements, func(statement string) bool { return conn.IsBlank(a.spec.Dialect, statement) })
}

// words returns a statement's tokens in lower case and without quotes, but for blanks.
func (a *auditor) words(statement string) (words []string) {
	_ = a.spec.Scan(statement, func(token sqltext.Token) { // what comes before an error is enough
		if token.IsName() {
			words = append(words, strings.ToLower(a.spec.Dialect.Name(token)))
		} else if !token.IsBlank() {
			words = append(words, strings.ToLower(token.Text))
		}
	})
	return words
}

func (a *auditor) opensWith(statement string, prefixes ...string) bool {
	return conn.OpensWith(strings.Join(a.words(statement), " "), prefixes...)
}

// writesTo reports whether a statement changes the rows of a node's table, or hands that table to a procedure.
func (a *auditor) writesTo(statement string, node *manifest.Node) bool {
	name := strings.ToLower(node.Identifier)
	if a.opensWith(statement, "call", "do", "execute") {
		return strings.Contains(strings.ToLower(statement), name)
	}
	return slices.Contains(a.targetsOf(statement), name)
}

// writtenInput returns a table that a statement fills and that a query names, or "".
func (a *auditor) writtenInput(statement, query string) string {
	for _, target := range a.targetsOf(statement) {
		if slices.ContainsFunc(a.words(query), func(word string) bool { return lastPart(word) == target }) {
			return target
		}
	}
	return ""
}

var (
	writingVerbs = []string{"insert", "update", "delete", "merge", "truncate", "copy", "create"}
	// beforeTarget are the words that may stand between such a verb and its table.
	beforeTarget = []string{"into", "from", "overwrite", "table", "only", "or", "replace", "ignore", "if", "not", "exists"}
	// notTargets follow those verbs where they write no table's rows.
	notTargets = []string{"set", "(", "index", "unique", "schema", "function"}
)

// targetsOf returns the last part of the name of each table that a statement writes rows to.
func (a *auditor) targetsOf(statement string) (names []string) {
	words := a.words(statement)
	for i, word := range words {
		if !slices.Contains(writingVerbs, word) {
			continue
		}
		target := words[i+1:]
		for len(target) > 0 && slices.Contains(beforeTarget, target[0]) {
			target = target[1:]
		}
		for len(target) > 2 && target[1] == "." {
			target = target[2:]
		}
		if len(target) > 0 && !slices.Contains(notTargets, target[0]) {
			names = append(names, lastPart(target[0]))
		}
	}
	return names
}

// lastPart is for the warehouses that quote a whole path as one name.
func lastPart(name string) string { return name[strings.LastIndex(name, ".")+1:] }
