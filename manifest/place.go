package manifest

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
)

// Place is a line of a file, as the user would open it.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Places finds where a project's files say something. It is safe for concurrent use.
type Places struct {
	manifest  *Manifest
	files     *Files
	documents sync.Map
}

// Places returns a finder that reads each file once.
func (p *Project) Places() *Places { return &Places{manifest: p.Manifest, files: p.Files} }

// document returns the top of a YAML file, or nil.
func (f *Places) document(file string) *yaml.Node {
	read, _ := f.documents.LoadOrStore(file, sync.OnceValue(func() *yaml.Node {
		data, err := readFile(file)
		if err != nil {
			return nil
		}
		document, err := yamlDocument(data)
		if err != nil || len(document.Content) == 0 {
			return nil
		}
		return document.Content[0]
	}))
	return read.(func() *yaml.Node)()
}

// entry follows keys into mappings, through aliases and merges, and returns the last key and its value, or nils.
func entry(node *yaml.Node, keys ...string) (key, value *yaml.Node) {
	for _, name := range keys {
		key, node = ownEntry(node, name, 0)
		if node == nil {
			break
		}
	}
	return key, node
}

func ownEntry(node *yaml.Node, name string, merges int) (key, value *yaml.Node) {
	const maxMerges = 4
	node = resolved(node)
	if node == nil || node.Kind != yaml.MappingNode {
		return nil, nil
	}
	var merged []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == name {
			return pair[0], resolved(pair[1])
		} else if pair[0].Tag == "!!merge" && merges < maxMerges {
			merged = append(append(merged, pair[1]), items(pair[1])...)
		}
	}
	for _, other := range merged {
		key, value = ownEntry(other, name, merges+1)
		if key != nil {
			break
		}
	}
	return key, value
}

func resolved(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func items(node *yaml.Node) []*yaml.Node {
	node = resolved(node)
	if node == nil || node.Kind != yaml.SequenceNode {
		return nil
	}
	return node.Content
}

// listed returns the item of a list whose key has this value.
func listed(parent *yaml.Node, list, key, value string) *yaml.Node {
	_, all := entry(parent, list)
	for _, item := range items(all) {
		if _, found := entry(item, key); found != nil && strings.EqualFold(found.Value, value) {
			return item
		}
	}
	return nil
}

// properties returns the YAML file that describes a node, and its entries for it, the most specific first.
func (f *Places) properties(node *Node) (file string, entries []*yaml.Node) {
	if node.Kind == "source" {
		file = f.files.Path(node.Package, node.Path)
		source := listed(f.document(file), "sources", "name", node.Field("source_name").Str)
		return file, []*yaml.Node{listed(source, "tables", "name", node.Name), source}
	}
	if node.PatchPath == "" {
		return "", nil
	}
	file = f.files.Path(node.PatchPackage, node.PatchPath)
	model := listed(f.document(file), node.Kind+"s", "name", node.Name)
	return file, []*yaml.Node{listed(model, "versions", "v", node.Version), model}
}

// InSource returns the place of an offset in a node's source.
func (f *Places) InSource(node *Node, offset int) Place {
	source, _ := node.RawCode()
	return Place{f.files.Path(node.Package, node.Path), f.files.FirstLine(node.Package, node.Path, source) + strings.Count(source[:offset], "\n")}
}

// InMacro returns the place of an offset in a macro's source.
func (f *Places) InMacro(macro *Macro, offset int) Place {
	line := f.files.FirstLine(macro.Package, macro.Path, macro.Source) + strings.Count(macro.Source[:offset], "\n")
	return Place{f.files.Path(macro.Package, macro.Path), line}
}

var (
	jinjaComment = regexp.MustCompile(`(?s)\{#.*?#\}`)
	configCall   = regexp.MustCompile(`\{[{%][-+]?\s*(?:do\s+)?config\s*\(|dbt\.config\s*\(`)
)

// WithoutComments blanks a source's Jinja comments, and keeps its offsets and lines.
func WithoutComments(source string) string {
	return jinjaComment.ReplaceAllStringFunc(source, func(comment string) string {
		blank := []byte(comment)
		for i, c := range blank {
			if c != '\n' {
				blank[i] = ' '
			}
		}
		return string(blank)
	})
}

// inConfigCall returns the offsets of the first config() call and of a key in any, or -1.
func inConfigCall(node *Node, key string) (call, found int) {
	source, _ := node.RawCode()
	source = WithoutComments(source)
	setting := regexp.MustCompile(`\b` + regexp.QuoteMeta(key) + `(\s*=|['"]\s*:)`)
	call = -1
	for _, start := range configCall.FindAllStringIndex(source, -1) {
		if call < 0 {
			call = start[0]
		}
		end := regexp.MustCompile(`\)\s*-?[}%]\}|\z`).FindStringIndex(source[start[0]:])
		if match := setting.FindStringIndex(source[start[0] : start[0]+end[0]]); match != nil {
			return call, start[0] + match[0]
		}
	}
	return call, -1
}

// Config returns where the first of some keys is set for a node: in config(), in its
// properties or in dbt_project.yml. If none is set, it returns where one would be added.
func (f *Places) Config(node *Node, keys ...string) Place {
	call := 0
	for _, name := range keys {
		var found int
		call, found = inConfigCall(node, name)
		if found >= 0 {
			return f.InSource(node, found)
		}
		file, entries := f.properties(node)
		for _, described := range entries {
			if key, _ := entry(described, "config", name); key != nil {
				return Place{file, key.Line}
			} else if key, _ := entry(described, name); key != nil {
				return Place{file, key.Line}
			}
		}
		if place, value := f.inProjectFile(node, name); value != nil {
			return place
		}
	}
	return f.InSource(node, max(call, 0))
}

// inProjectFile finds the innermost setting of dbt_project.yml that applies to a node.
func (f *Places) inProjectFile(node *Node, name string) (place Place, value *yaml.Node) {
	for _, owner := range []string{f.manifest.ProjectName, node.Package} {
		file := f.files.Path(owner, projectFile)
		for _, section := range []string{node.Kind + "s", "data_" + node.Kind + "s"} {
			_, level := entry(f.document(file), section)
			for _, folder := range append(Strings(node.fqn), "") {
				for _, spelled := range []string{name, "+" + name} {
					if key, found := entry(level, spelled); key != nil {
						place, value = Place{file, key.Line}, found
					}
				}
				_, level = entry(level, folder)
			}
		}
		if value != nil {
			break
		}
	}
	return place, value
}

// ColumnType returns where a column's data_type is declared, or false.
func (f *Places) ColumnType(node *Node, column string) (Place, bool) {
	file, entries := f.properties(node)
	for _, described := range entries {
		if key, _ := entry(listed(described, "columns", "name", column), "data_type"); key != nil {
			return Place{file, key.Line}, true
		}
	}
	return Place{}, false
}

var anyJinja = regexp.MustCompile(`(?s)\{%.*%\}|\{\{.*?\}\}`)

// couldRender reports whether a YAML value with Jinja in it can have come to a text.
func couldRender(source, rendered string) bool {
	literals := anyJinja.Split(source, -1)
	for i := range literals {
		literals[i] = regexp.QuoteMeta(strings.TrimSpace(literals[i]))
	}
	pattern, err := regexp.Compile(`(?s)^` + strings.Join(literals, ".*") + `$`)
	return err == nil && pattern.MatchString(strings.TrimSpace(rendered))
}

// TestWhere returns where a test's `where` is set, and the text there, with its Jinja.
func (f *Places) TestWhere(test *Node) (Place, string) {
	rendered := test.Config.Get("where").Str
	if path.Ext(test.Path) == ".sql" {
		if _, found := inConfigCall(test, "where"); found >= 0 {
			source, _ := test.RawCode()
			setting, _, _ := strings.Cut(source[found:], "}}")
			return f.InSource(test, found), setting
		}
	}
	file := f.files.Path(test.Package, test.Path)
	fallback := Place{file, 1}
	for _, declared := range f.declarations(test) {
		fallback.Line = declared.Line
		for _, keys := range [][]string{{"config", "where"}, {"where"}} {
			if key, value := entry(declared, keys...); key != nil && couldRender(value.Value, rendered) {
				return Place{file, key.Line}, value.Value
			}
		}
	}
	if place, value := f.inProjectFile(test, "where"); value != nil {
		return place, value.Value
	}
	return fallback, rendered
}

// declarations returns the settings of each entry in YAML that may be a generic test.
func (f *Places) declarations(test *Node) (found []*yaml.Node) {
	tested := f.manifest.Node(test.Field("attached_node").Str)
	if tested == nil {
		return nil
	}
	kind := strings.TrimPrefix(test.Field("test_metadata").Get("namespace").Str+"."+test.Field("test_metadata").Get("name").Str, ".")
	_, entries := f.properties(tested)
	for _, described := range entries {
		column := listed(described, "columns", "name", strings.Trim(test.Field("column_name").Str, "\"`"))
		for _, owner := range []*yaml.Node{column, described} {
			for _, list := range []string{"data_tests", "tests"} {
				_, declared := entry(owner, list)
				for _, item := range items(declared) {
					if _, settings := entry(item, kind); settings != nil {
						found = append(found, settings)
					} else if _, name := entry(item, "test_name"); name != nil && name.Value == kind {
						found = append(found, item)
					}
				}
			}
		}
	}
	return found
}
