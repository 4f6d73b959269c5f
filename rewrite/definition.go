package rewrite

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// Definition is the logic of a view or a function, apart from the clock, the invocation and the partition.
type Definition struct {
	// Text is its SQL or, where that follows the partition or only dbt can make it, all that goes into that.
	Text string
	// Hash is that of Text, without its comments and spaces.
	Hash string
}

// Definition evaluates a view or a function, once.
func (r *Rewriter) Definition(node *manifest.Node) Definition {
	define, _ := r.definitions.LoadOrStore(node, sync.OnceValue(func() Definition {
		text := signatureOf(node) + r.bodyOf(node)
		return Definition{text, r.HashDefinition(text, node.IsPython())}
	}))
	return define.(func() Definition)()
}

// signatureOf returns what a function's YAML adds to its logic, and "" for a view.
func signatureOf(node *manifest.Node) string {
	if !node.IsFunction() {
		return ""
	}
	var arguments []string
	for argument := range node.Field("arguments").Values() {
		text := argument.Get("name").Str + " " + argument.Get("data_type").Str
		if value := argument.Get("default_value"); value.Value() != nil {
			text += " default " + value.String()
		}
		arguments = append(arguments, text)
	}
	signature := fmt.Sprintf("function %s(%s) returns %s\n", node.Name, strings.Join(arguments, ", "), node.Field("returns").Get("data_type").Str)
	for _, key := range []string{"type", "volatility", "runtime_version", "entry_point"} {
		if value := node.Config.Get(key).String(); value != "" {
			signature += key + " " + value + "\n"
		}
	}
	return signature + "\n"
}

func (r *Rewriter) bodyOf(node *manifest.Node) string {
	in := r.inputsAt(nil, r.ExampleWindow(), true)
	in.Now, in.InvocationID, in.Tables = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), "", nil
	reach := r.Project.Reaches.Of(node)
	if _, hasSource := node.RawCode(); hasSource && !node.IsPython() && !r.ReadsPartition(reach) {
		if sql, err := r.Engine.Select(node, in, &dbtcontext.Trace{}); err == nil {
			return strings.TrimSpace(sql) + "\n"
		}
	}
	return r.sourcesOf(node, reach) + r.valuesOf(node, reach, in)
}

// sourcesOf returns the Jinja of a node, of its ephemeral parents and of its macros.
func (r *Rewriter) sourcesOf(node *manifest.Node, reach *manifest.Reach) string {
	var own, macros []string
	nodes := []*manifest.Node{node}
	for i := 0; i < len(nodes); i++ {
		source, known := nodes[i].RawCode()
		if !known {
			source = "checksum " + nodes[i].Checksum
		}
		own = append(own, source)
		for _, parent := range nodes[i].Parents {
			if parent.IsEphemeral() && !slices.Contains(nodes, parent) {
				nodes = append(nodes, parent)
			}
		}
	}
	for _, macro := range reach.Macros {
		if !macro.BuiltIn {
			macros = append(macros, macro.Source)
		}
	}
	slices.Sort(macros)
	return strings.Join(append(own, macros...), "\n\n") + "\n"
}

// valuesOf lists the tables, the vars and the environment that a node's Jinja reads, apart from the partition and any secret.
func (r *Rewriter) valuesOf(node *manifest.Node, reach *manifest.Reach, in *dbtcontext.Inputs) string {
	var lines []string
	add := func(kind, name, value string) {
		lines = append(lines, fmt.Sprintf("\n%s %s: %s", kind, name, r.Dialect.QuoteString(manifest.Scrub(value))))
	}
	for _, parent := range node.Parents {
		if parent.RelationName != "" {
			add("input", parent.Label, parent.RelationName)
		}
	}
	for _, name := range reach.Vars {
		value := in.Var(name)
		if value == nil {
			value, _ = r.Project.Vars.Lookup(node.Package, name)
		}
		if value != nil && !r.IsPartitionVar(name) {
			text, _ := jinja.ToStr(value) // one that cannot be printed cannot be in the SQL
			add("var", name, text)
		}
	}
	for _, name := range reach.Envs {
		if text, isSet := in.Env(name); isSet && !r.IsPartitionVar(name) && !strings.HasPrefix(name, manifest.SecretPrefix) {
			add("env", name, text)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// HashDefinition identifies the Text of a Definition, whatever its comments and spaces.
func (r *Rewriter) HashDefinition(text string, isPython bool) string {
	var words []string
	if isPython {
		// Indentation has meaning there.
		for line := range strings.Lines(text) {
			if code := strings.TrimSpace(line); code != "" && code[0] != '#' {
				words = append(words, strings.TrimRight(line, " \t\r\n"))
			}
		}
	} else {
		words = r.wordsOf(manifest.WithoutComments(strings.ReplaceAll(text, "\r\n", "\n")))
	}
	hash := sha256.Sum256([]byte(strings.Join(words, "\x00")))
	return hex.EncodeToString(hash[:8])
}

func (r *Rewriter) wordsOf(sql string) (words []string) {
	err := r.Dialect.Scan(sql, func(token sqltext.Token) {
		if !token.IsBlank() {
			words = append(words, token.Text)
		}
	})
	if err != nil { // Jinja need not lex as SQL
		return strings.Fields(sql)
	}
	return words
}
