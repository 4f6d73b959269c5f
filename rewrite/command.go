package rewrite

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
)

// Command is a call of dbt, to be made in the project's folder.
type Command struct {
	Args []string          `json:"args"`
	Env  map[string]string `json:"env,omitempty"`
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// String returns the command as a POSIX shell takes it.
func (c Command) String() string {
	quote := func(word string) string {
		if plainWord.MatchString(word) {
			return word
		}
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var words []string
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		words = append(words, quote(name)+"="+quote(c.Env[name]))
	}
	for _, arg := range c.Args {
		words = append(words, quote(arg))
	}
	return strings.Join(words, " ")
}

// Scrubbed returns the command with secrets masked, to be shown or stored.
func (c Command) Scrubbed() Command {
	c.Args = slices.Clone(c.Args)
	for i, arg := range c.Args {
		c.Args[i] = manifest.Scrub(arg)
	}
	return c
}

// RunCommand returns the dbt call that builds one window of a node. Model is
// nil for an unpartitioned node.
func (r *Rewriter) RunCommand(selector string, model *manifest.Partitioned, window partition.Window) Command {
	words := []string{"run", "--select", selector}
	if model != nil && model.Microbatch {
		words = append(words, "--event-time-start", window.Start.Format(time.DateTime), "--event-time-end", window.End.Format(time.DateTime))
	}
	return r.Command(words, model, window)
}

// ParseCommand returns the dbt call that writes the manifest anew. Target may be "".
func (r *Rewriter) ParseCommand(target string) Command {
	return r.commandFor(target, []string{"parse"}, nil, r.ExampleWindow())
}

// ExampleWindow is the last whole hour, for a call of dbt that builds nothing.
func (r *Rewriter) ExampleWindow() partition.Window {
	return partition.Calendar{Grain: partition.Hour}.At(r.settings.Now.Add(-time.Hour))
}

// Command completes a call of dbt. It has one --vars, since a second would
// replace the first, with every model's partition vars, since dbt parses them all.
func (r *Rewriter) Command(words []string, model *manifest.Partitioned, window partition.Window) Command {
	return r.commandFor(r.Target.Name, words, model, window)
}

func (r *Rewriter) commandFor(target string, words []string, model *manifest.Partitioned, window partition.Window) Command {
	command := Command{Args: append([]string{"dbt"}, words...)}
	options := r.Project.Options
	for _, flag := range [][2]string{{"--target", target}, {"--profile", options.Profile}} {
		if flag[1] != "" {
			command.Args = append(command.Args, flag[:]...)
		}
	}
	in := r.inputsAt(model, window, true)
	vars := jinja.DeepCopy(r.Project.CommandVars).(*jinja.Dict)
	for _, name := range slices.Sorted(maps.Keys(r.vars)) {
		vars.SetStr(name, in.Var(name))
	}
	if vars.Len() > 0 {
		command.Args = append(command.Args, "--vars", flowYAML(vars))
	}
	if len(r.env) > 0 {
		command.Env = map[string]string{}
	}
	for name := range r.env {
		command.Env[name], _ = in.Env(name)
	}
	return command
}

// flowYAML is JSON, but for what YAML 1.1 would read otherwise: dates, some floats, and surrogate pairs.
func flowYAML(value jinja.Value) string {
	var items []string
	switch value := value.(type) {
	case *jinja.Dict:
		for key, item := range value.All() {
			items = append(items, flowYAML(key)+": "+flowYAML(item))
		}
		return "{" + strings.Join(items, ", ") + "}"
	case *jinja.List:
		for _, item := range value.Items {
			items = append(items, flowYAML(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case jinja.Str:
		return strconv.QuoteToASCII(string(value))
	case jinja.Float:
		text, _ := jinja.ToStr(value)
		if strings.Contains(text, ".") {
			return text
		}
		return strings.NewReplacer("e", ".0e", "inf", ".inf", "nan", ".nan").Replace(text)
	}
	text, err := jinja.DumpJSON(value, false)
	if err != nil {
		text, _ = jinja.ToStr(value)
	}
	return text
}
