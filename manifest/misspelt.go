package manifest

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"github.com/xrash/smetrics"
)

// Spelling finds the names, in meta and in --vars, that seem to be slips for others.
type Spelling struct{ project *Project }

// isNearMiss reports whether one name may be a slip for another. Those that differ
// in a number or an edge, as d0 and d1 or min_date and max_date do, are two names.
func isNearMiss(a, b string) bool {
	only := func(name string, classes ...*unicode.RangeTable) string {
		return strings.Map(func(r rune) rune {
			if !unicode.In(r, classes...) {
				return -1
			}
			return unicode.ToLower(r)
		}, name)
	}
	edgeA, edgeB := edgeOf(wordsOf(a)), edgeOf(wordsOf(b))
	if only(a, unicode.Digit) != only(b, unicode.Digit) || (edgeA != edgeB && edgeA != "" && edgeB != "") {
		return false
	}
	a, b = only(a, unicode.Letter), only(b, unicode.Letter)
	const lettersPerSlip, mostSlips = 4, 2
	allowed := min(max(len(a), len(b))/lettersPerSlip, mostSlips)
	distance := smetrics.WagnerFischer(a, b, 1, 1, 1)
	swapsLetters := distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
	return distance <= allowed || (allowed > 0 && swapsLetters)
}

// input is a var or an environment variable, by the key of meta.dbtpart that declares it.
type input struct{ key, name string }

func inputsOf(reaches ...*Reach) (inputs []input) {
	for _, reach := range reaches {
		for _, name := range reach.Vars {
			inputs = append(inputs, input{"vars", name})
		}
		for _, name := range reach.Envs {
			inputs = append(inputs, input{"env", name})
		}
	}
	return inputs
}

func (model *Partitioned) declaredInputs() (inputs []input) {
	for _, binding := range model.Vars {
		inputs = append(inputs, input{"vars", binding.Name})
	}
	for _, binding := range model.Env {
		inputs = append(inputs, input{"env", binding.Name})
	}
	return inputs
}

// refuseMisspeltInputs finds a declared name that was meant for one which the
// model reads. That one would keep its default in every partition.
func (s *Spelling) refuseMisspeltInputs(model *Partitioned) error {
	declared, own := model.declaredInputs(), inputsOf(model.Reach)
	for _, unread := range declared {
		if slices.Contains(own, unread) {
			continue
		}
		read := inputsOf(s.project.Reaches.ThroughViews(model.Node, model.Reach)...)
		i := slices.IndexFunc(read, func(in input) bool { return !slices.Contains(declared, in) && isNearMiss(in.name, unread.name) })
		if i < 0 || s.mayRead(model, unread) {
			continue
		}
		// A shared block also holds the vars of other models.
		if block := model.Meta(); (isShared(block) || !block.Get(unread.key).Exists()) && s.isQuoted(unread.name) {
			continue
		}
		meant := read[i].name
		if read[i].key != unread.key {
			meant += ", under meta.dbtpart." + read[i].key
		}
		return fmt.Errorf("meta.dbtpart.%s declares %s, which it never reads; did you mean %s?", unread.key, unread.name, meant)
	}
	return nil
}

// mayRead reports whether a model, anything upstream of it or a hook of the project may read an input.
func (s *Spelling) mayRead(model *Partitioned, in input) bool {
	hooks := slices.DeleteFunc(slices.Clone(s.project.Nodes), func(node *Node) bool { return node.Kind != "operation" })
	return slices.ContainsFunc(slices.Concat([]*Node{model.Node}, Ancestors(model.Node), hooks), func(node *Node) bool {
		reach := s.project.Reaches.Of(node)
		return (reach.computed && in.key == "vars") || slices.Contains(inputsOf(reach, s.project.Reaches.OfName(node)), in)
	})
}

// RefuseMisspeltVars finds a key of --vars that was meant for a partition var.
// Without that var, a command would take the latest partition.
func (s *Spelling) RefuseMisspeltVars(models []*Partitioned) error {
	if s.project.UserVars == nil {
		return nil
	}
	var names []string
	for _, model := range models {
		for _, binding := range model.Vars {
			names = append(names, binding.Name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for given := range s.project.UserVars.All() {
		key := text(given)
		head, joined := key, strings.IndexAny(key, ":= ")
		if joined >= 0 {
			head = key[:joined]
		}
		i := slices.Index(names, head)
		if i < 0 {
			i = slices.IndexFunc(names, func(name string) bool { return isNearMiss(head, name) || isNearMiss(key, name) })
		}
		if i < 0 || slices.Contains(names, key) || at(s.project.UserVars, names[i]) != nil {
			continue
		}
		if preset, _ := s.project.Vars.Lookup(s.project.ProjectName, key); preset != nil || s.isQuoted(key) {
			continue
		}
		if joined >= 0 {
			return fmt.Errorf("--vars: nothing reads a var named %q; did you mean '{%s: VALUE}', with a space after the colon?", key, names[i])
		}
		return fmt.Errorf("--vars: nothing reads a var named %q; did you mean %s?", key, names[i])
	}
	return nil
}

// isQuoted reports whether a name stands in quotes, other than as a key, anywhere in the project's Jinja.
func (s *Spelling) isQuoted(name string) bool {
	const quote = `(?:'|\\+")` // as JSON spells them
	quoted := regexp.MustCompile(quote + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + quote + `\s*[^:\s]`)
	has := func(json string) bool { return strings.Contains(json, name) && quoted.MatchString(json) }
	if has(s.project.Sections["macros"].Raw) || slices.ContainsFunc(s.project.Nodes, func(node *Node) bool { return has(node.JSON.Raw) }) {
		return true
	}
	// A manifest has YAML only as it was rendered.
	files := []string{filepath.Join(s.project.Dir, projectFile)}
	for _, node := range s.project.Nodes {
		if node.PatchPath != "" {
			files = append(files, s.project.Files.Path(node.PatchPackage, node.PatchPath))
		}
		if extension := path.Ext(node.Path); extension == ".yml" || extension == ".yaml" {
			files = append(files, s.project.Files.Path(node.Package, node.Path))
		}
	}
	if profile, _ := s.project.ReadProfile(); profile != nil {
		files = append(files, profile.Path)
	}
	slices.Sort(files)
	return slices.ContainsFunc(slices.Compact(files), func(file string) bool {
		data, _ := readFile(file)
		return has(strings.ReplaceAll(string(data), `"`, `\"`))
	})
}

// MisspeltMeta returns a hint for each key of meta that seems to be meant for dbtpart.
func (s *Spelling) MisspeltMeta() (hints []string) {
	seen := map[string]bool{"dbtpart": true}
	for _, node := range s.project.Nodes {
		if node.Kind != "model" && node.Kind != "test" {
			continue
		}
		block := node.meta
		if len(block.Raw) <= len("{}") {
			block = node.Config.Get("meta")
		}
		block.ForEach(func(key, _ gjson.Result) bool {
			if !seen[key.Str] && isNearMiss(key.Str, "dbtpart") {
				hints = append(hints, fmt.Sprintf("%s: %s: meta.%s is ignored; did you mean meta.dbtpart?", s.project.Files.fileWith(node, key.Str), node.Label, key.Str))
			}
			seen[key.Str] = true
			return true
		})
	}
	return hints
}

// checkTestMeta refuses unknown keys in the meta.dbtpart of a model's tests.
func (s *Spelling) checkTestMeta(model *Node) error {
	for _, test := range s.project.Children(model) {
		if test.Kind != "test" || !strings.Contains(test.JSON.Raw, `"dbtpart"`) || !test.Meta().IsObject() {
			continue
		}
		if owner := test.Field("attached_node").Str; owner != "" && owner != model.ID {
			continue
		}
		for key := range test.Meta().All() {
			if key.Str != "scope" && key.Str != "ignore" {
				return fmt.Errorf("its test %s, in %s: meta.dbtpart.%s is not a known key; a test's keys are scope and ignore",
					test.Label, s.project.Files.fileWith(test, key.Str), key.Str)
			}
		}
	}
	return nil
}
