package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"
	"github.com/xrash/smetrics"
)

// Selection is a set of nodes.
type Selection map[*Node]bool

// Select applies dbt's --select and --exclude. Spaces unite and commas
// intersect. With no selectors it takes every node.
func (m *Manifest) Select(selected, excluded Selectors) (Selection, error) {
	selection := Selection{}
	var problems []error
	if selected != nil && len(selected) == 0 {
		return nil, errors.New("--select is empty; name a model, or leave the flag out to take them all")
	}
	for _, term := range selected {
		nodes, err := m.intersection(term)
		if err == nil && len(nodes) == 0 {
			err = fmt.Errorf("--select %s matches nothing%s; `dbtpart ls` lists the partitioned models", term.text, m.nearestName(term.text))
		}
		problems = append(problems, err)
		for _, node := range nodes {
			selection[node] = true
		}
	}
	if len(selected) == 0 {
		for _, node := range m.Nodes {
			selection[node] = true
		}
	}
	for _, term := range excluded {
		nodes, err := m.intersection(term)
		// A tag may fall out of use, but a name that matches nothing is a slip that would run what was to be spared.
		if err == nil && len(nodes) == 0 && !strings.ContainsAny(term.text, ":*?,") {
			err = fmt.Errorf("--exclude %s matches nothing%s", term.text, m.nearestName(term.text))
		}
		problems = append(problems, err)
		for _, node := range nodes {
			delete(selection, node)
		}
	}
	return selection, errors.Join(problems...)
}

func (m *Manifest) nearestName(term string) string {
	if strings.Contains(term, ",") {
		return " (a comma means both at once; a space means either)"
	}
	best, bestScore := "", 0.85
	for _, node := range m.Nodes {
		if node.Kind != "model" {
			continue
		}
		if score := smetrics.JaroWinkler(strings.ToLower(strings.Trim(term, "+@")), strings.ToLower(node.Name), 0.7, 4); score > bestScore {
			best, bestScore = " (did you mean "+node.Name+"?)", score
		}
	}
	return best
}

func (m *Manifest) intersection(t term) ([]*Node, error) {
	var common []*Node
	for i, c := range t.criteria {
		nodes, err := m.matching(c)
		if err != nil {
			return nil, fmt.Errorf("the selector %s: %w", c.text, err)
		}
		if i == 0 {
			common = nodes
			continue
		}
		also := Selection{}
		for _, node := range nodes {
			also[node] = true
		}
		common = slices.DeleteFunc(common, func(node *Node) bool { return !also[node] })
	}
	return common, nil
}

func (m *Manifest) matching(c criterion) ([]*Node, error) {
	if c.family && c.down != "" {
		return nil, errors.New("@ already takes the children; remove the last +")
	}
	matches, err := m.matcher(c.method, c.value)
	if err != nil {
		return nil, err
	}
	named := slices.DeleteFunc(m.candidates(c.method, c.value), func(node *Node) bool { return !matches(node) })
	if len(named) == 0 && c.method == "" {
		// dbt matches fct_* against folder and name, and so finds nothing in a folder; people mean the name.
		named = slices.DeleteFunc(slices.Clone(m.Nodes), func(node *Node) bool {
			return node.Kind == "source" || !fnmatch(c.value, node.Name)
		})
	}
	parents := func(node *Node) []*Node { return node.Parents }
	nodes := named
	if c.family {
		nodes = slices.Concat(named, walkGraph(named, -1, m.Children))
		nodes = slices.Concat(nodes, walkGraph(nodes, -1, parents))
	}
	if c.up != "" {
		nodes = slices.Concat(nodes, walkGraph(named, c.up.depth(), parents))
	}
	if c.down != "" {
		nodes = slices.Concat(nodes, walkGraph(named, c.down.depth(), m.Children))
	}
	return nodes, nil
}

// wordIndex spares a call that names every model a pass over all nodes for each.
type wordIndex struct {
	once      sync.Once
	nodes     map[string][]*Node // by each word of their fqn
	versioned []*Node            // whose names have other spellings
}

// candidates returns a new list of nodes, among which are all that a criterion matches.
func (m *Manifest) candidates(method, value string) []*Node {
	if cmp.Or(method, defaultMethod(value)) != "fqn" || strings.ContainsAny(value, "*?[]") {
		return slices.Clone(m.Nodes)
	}
	index := &m.byWord
	index.once.Do(func() {
		index.nodes = make(map[string][]*Node, len(m.Nodes))
		for _, node := range m.Nodes {
			if node.Version != "" {
				index.versioned = append(index.versioned, node)
				continue
			}
			for part := range node.fqn.Values() {
				for word := range strings.SplitSeq(part.String(), ".") {
					index.nodes[word] = append(index.nodes[word], node)
				}
			}
		}
	})
	return slices.Compact(slices.Concat(index.nodes[value[strings.LastIndex(value, ".")+1:]], index.versioned))
}

// walkGraph returns the nodes within depth steps of start; -1 is any depth.
func walkGraph(start []*Node, depth int, next func(*Node) []*Node) []*Node {
	var reached []*Node
	seen := Selection{}
	for frontier := start; len(frontier) > 0 && depth != 0; depth-- {
		known := len(reached)
		for _, node := range frontier {
			for _, neighbour := range next(node) {
				if !seen[neighbour] {
					seen[neighbour] = true
					reached = append(reached, neighbour)
				}
			}
		}
		frontier = reached[known:]
	}
	return reached
}

func (m *Manifest) matcher(method, value string) (func(*Node) bool, error) {
	if method == "" {
		method = defaultMethod(value)
	}
	glob := func(text string) bool { return fnmatch(value, text) }
	switch name, key, _ := strings.Cut(method, "."); name {
	case "fqn":
		return func(n *Node) bool {
			fqn := Strings(n.fqn)
			return n.Kind != "source" && len(fqn) > 1 && (matchesFQN(fqn, value, n.Version != "") || matchesFQN(fqn[1:], value, n.Version != ""))
		}, nil
	case "tag":
		return func(n *Node) bool { return slices.ContainsFunc(n.Tags(), glob) }, nil
	case "path":
		pattern := literalBraces.Replace(path.Clean(slashed(value)))
		return func(n *Node) bool {
			return doublestar.MatchUnvalidated(pattern+"/**", n.Path) || doublestar.MatchUnvalidated(pattern, n.PatchPath)
		}, nil
	case "file":
		return func(n *Node) bool {
			file := path.Base(n.Path)
			return glob(file) || glob(strings.TrimSuffix(file, path.Ext(file)))
		}, nil
	case "package":
		return func(n *Node) bool { return glob(n.Package) || (value == "this" && n.Package == m.ProjectName) }, nil
	case "source":
		pattern := strings.Split(value, ".")
		switch len(pattern) {
		case 1:
			pattern = []string{"*", pattern[0], "*"}
		case 2:
			pattern = []string{"*", pattern[0], pattern[1]}
		}
		return func(n *Node) bool {
			return n.Kind == "source" && len(pattern) == 3 &&
				fnmatch(pattern[0], n.Package) && fnmatch(pattern[1], n.Field("source_name").Str) && fnmatch(pattern[2], n.Name)
		}, nil
	case "resource_type":
		return func(n *Node) bool { return n.Kind == value }, nil
	case "group":
		return func(n *Node) bool { return n.Config.Get("group").Str != "" && glob(n.Config.Get("group").Str) }, nil
	case "access":
		return func(n *Node) bool { return n.Field("access").Str == value }, nil
	case "config":
		return func(n *Node) bool { return matchesConfig(n.Config, key, value) }, nil
	}
	return nil, fmt.Errorf("dbtpart does not select by %s; it knows fqn, tag, path, file, package, source, resource_type, group, access and config.KEY. "+
		"For another method, pass the names that `dbt ls --output name` prints", method)
}

var literalBraces = strings.NewReplacer(`\`, `\\`, "{", `\{`, "}", `\}`)

// fnmatch is Python's, to which slashes and braces are letters like any other.
func fnmatch(pattern, text string) bool {
	if pattern == text || !strings.ContainsAny(pattern, "*?[") {
		return pattern == text
	}
	return doublestar.MatchUnvalidated(literalBraces.Replace(strings.ReplaceAll(pattern, "/", "\x00")), strings.ReplaceAll(text, "/", "\x00"))
}

func defaultMethod(value string) string {
	switch {
	case strings.ContainsAny(value, `/\`):
		return "path"
	case slices.Contains([]string{".sql", ".py", ".csv"}, strings.ToLower(path.Ext(value))):
		return "file"
	}
	return "fqn"
}

func matchesFQN(fqn []string, selector string, versioned bool) bool {
	wanted := strings.Split(selector, ".")
	if last := len(fqn) - 1; versioned && last > 0 {
		if fqn[last-1] == selector || strings.Join(fqn[last-1:], "_") == strings.Join(wanted[max(len(wanted)-2, 0):], "_") {
			return true
		}
	} else if fqn[last] == selector {
		return true
	}
	flat := strings.Split(strings.Join(fqn, "."), ".")
	if len(flat) < len(wanted) {
		return false
	}
	for i, part := range wanted {
		if strings.ContainsAny(part, "*?[]") {
			return fnmatch(strings.Join(wanted[i:], "."), strings.Join(flat[i:], "."))
		}
		if part != flat[i] {
			return false
		}
	}
	return true
}

// Selector returns what makes dbt select this node and no other of its kind.
func (m *Manifest) Selector(node *Node) string {
	name := node.Name
	if node.Version != "" {
		name += ".v" + node.Version
	}
	named, _ := m.matching(parseCriterion(name))
	if len(named) > 0 && !strings.ContainsAny(name, " ,") && !slices.ContainsFunc(named, func(other *Node) bool { return other != node && other.Kind != "test" }) {
		return name
	}
	// dbt splits a selector at spaces and commas, and only a glob keeps a folder of the same name out.
	fqn := []rune(strings.NewReplacer(" ", "?", ",", "?").Replace(strings.Join(Strings(node.fqn), ".")))
	last := max(len(fqn)-1, 0)
	return "fqn:" + string(fqn[:last]) + "[" + string(fqn[last:]) + "]"
}

func matchesConfig(config gjson.Result, keys, value string) bool {
	for key := range strings.SplitSeq(keys, ".") {
		config = config.Get(gjson.Escape(key))
	}
	return slices.ContainsFunc(config.Array(), func(item gjson.Result) bool {
		if item.IsBool() || keys == "severity" {
			return strings.EqualFold(item.String(), value)
		}
		return item.Type == gjson.String && item.Str == value
	})
}
