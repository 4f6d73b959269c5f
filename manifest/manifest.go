// Package manifest reads what dbt and its user wrote: manifest.json and its
// neighbours, the project's YAML and the profile. It finds the partitioned
// models and applies dbt's selection syntax.
package manifest

import (
	"crypto/md5"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Manifest schema v9 is dbt 1.5's; v12 has served since dbt 1.8.
const oldestSchema, newestSchema = 9, 12

// Manifest is one manifest.json. It is safe for concurrent use.
type Manifest struct {
	Path         string
	DbtVersion   Version
	Adapter      string
	Warehouse    *warehouse.Spec // of Adapter
	ProjectName  string
	InvocationID string
	// StartedAt is the invocation's run_started_at; before dbt 1.11, only close to it.
	StartedAt time.Time
	Metadata  gjson.Result
	// Sections holds every top-level key, undecoded.
	Sections map[string]gjson.Result

	Nodes  []*Node // nodes, sources and functions, sorted by ID
	Macros *Macros
	byID   map[string]*Node

	linkChildren sync.Once
	byWord       wordIndex
}

// Load reads a manifest written by dbt 1.5 to 2.0.
func Load(path string, warehouses warehouse.Lookup) (*Manifest, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	m, valid := parse(path, data)
	if !valid {
		m, valid = parse(path, withJSONInfinity(data))
	}
	if !valid {
		return nil, fmt.Errorf("%s is cut short or is not JSON; run `dbt parse` to write it again", path)
	}
	if err := m.readMetadata(); err != nil {
		return nil, err
	}
	m.Warehouse = warehouses(m.Adapter)
	m.link()
	return m, m.refuseCycles()
}

func parse(path string, data []byte) (m *Manifest, valid bool) {
	m = &Manifest{Path: path, Sections: map[string]gjson.Result{}, Macros: &Macros{}}
	r := newJSONReader(data)
	for section := range r.keys() {
		if _, repeated := m.Sections[section]; repeated {
			r.skip()
		} else {
			m.Sections[section] = gjson.Parse(r.spanOf(func() { m.readSection(section, r) }))
		}
	}
	return m, r.valid()
}

func (m *Manifest) readSection(section string, r *jsonReader) {
	switch section {
	case "nodes", "sources", "functions":
		for id := range r.keys() {
			m.Nodes = append(m.Nodes, readNode(id, r))
		}
	case "macros":
		for id := range r.keys() {
			m.Macros.All = append(m.Macros.All, readMacro(id, r))
		}
	default:
		r.skip()
	}
}

// refuseCycles lets every walk of the DAG end. dbt parse writes a manifest without looking for them.
func (m *Manifest) refuseCycles() error {
	finished := make(map[*Node]bool, len(m.Nodes))
	var trail []*Node
	var visit func(node *Node) error
	visit = func(node *Node) error {
		if done, begun := finished[node]; done {
			return nil
		} else if begun {
			var names []string
			for _, member := range append(trail[slices.Index(trail, node):], node) {
				names = append(names, member.Label)
			}
			return fmt.Errorf("%s has a cycle, so dbt cannot run it: %s; remove one ref(), then run `dbt parse`", m.Path, strings.Join(names, " reads "))
		}
		finished[node], trail = false, append(trail, node)
		for _, parent := range node.Parents {
			if err := visit(parent); err != nil {
				return err
			}
		}
		finished[node], trail = true, trail[:len(trail)-1]
		return nil
	}
	for _, node := range m.Nodes {
		if err := visit(node); err != nil {
			return err
		}
	}
	return nil
}

var schemaURL = regexp.MustCompile(`/dbt/([\w-]+)/v(\d+)(?:\.json|/index\.html)?$`)

func (m *Manifest) readMetadata() error {
	m.Metadata = m.Sections["metadata"]
	fields := m.Metadata.Map()
	schema := schemaURL.FindStringSubmatch(fields["dbt_schema_version"].Str)
	switch {
	case schema != nil && schema[1] != "manifest":
		return fmt.Errorf("%s is dbt's %s file, not its manifest; name target/manifest.json", m.Path, schema[1])
	case schema == nil || !m.Sections["nodes"].IsObject():
		return fmt.Errorf("%s is not a dbt manifest; name the target/manifest.json that `dbt parse` writes", m.Path)
	}
	if version, _ := strconv.Atoi(schema[2]); version < oldestSchema || version > newestSchema {
		next := "upgrade dbtpart"
		if version < oldestSchema {
			next = "run `dbt parse` with dbt 1.5 or later"
		}
		return fmt.Errorf("%s has schema version v%s (dbt %s), and dbtpart reads v%d to v%d; %s",
			m.Path, schema[2], fields["dbt_version"].Str, oldestSchema, newestSchema, next)
	}
	m.DbtVersion = ParseVersion(fields["dbt_version"].Str)
	m.Adapter = fields["adapter_type"].Str
	m.ProjectName = fields["project_name"].Str
	m.InvocationID = fields["invocation_id"].Str
	for _, key := range []string{"generated_at", "invocation_started_at", "run_started_at"} {
		if at := fields[key].Time(); !at.IsZero() {
			m.StartedAt = at.UTC()
		}
	}
	return nil
}

func (m *Manifest) link() {
	m.byID = make(map[string]*Node, len(m.Nodes))
	for _, node := range m.Nodes {
		m.byID[node.ID] = node
	}
	slices.SortFunc(m.Nodes, func(a, b *Node) int { return strings.Compare(a.ID, b.ID) })
	for _, node := range m.Nodes {
		for _, id := range node.parentIDs {
			if parent := m.byID[id]; parent != nil && !slices.Contains(node.Parents, parent) {
				node.Parents = append(node.Parents, parent)
			}
		}
	}
	if m.ProjectName == "" {
		m.ProjectName = m.rootPackage()
	}
	m.Macros = indexMacros(m.Macros.All, m.ProjectName, m.Warehouse.DispatchPrefixes())
	m.labelModels()
}

// rootPackage names the project of a dbt 1.5 manifest, which records only the name's hash.
func (m *Manifest) rootPackage() string {
	counts, largest := map[string]int{}, ""
	for _, node := range m.Nodes {
		counts[node.Package]++
		if counts[node.Package] > counts[largest] {
			largest = node.Package
		}
	}
	for name := range counts {
		if fmt.Sprintf("%x", md5.Sum([]byte(name))) == m.Metadata.Get("project_id").Str {
			return name
		}
	}
	return largest
}

// labelModels gives each node a name that no other of its kind has.
func (m *Manifest) labelModels() {
	uses := make(map[[2]string]int, len(m.Nodes))
	for _, node := range m.Nodes {
		node.Label = node.Name
		if node.Version != "" {
			node.Label += ".v" + node.Version
		}
		uses[[2]string{node.Kind, node.Label}]++
	}
	for _, node := range m.Nodes {
		if uses[[2]string{node.Kind, node.Label}] > 1 {
			node.Label = strings.TrimPrefix(node.ID, node.Kind+".")
		}
	}
}

// Node returns the node or source with this unique ID, or nil.
func (m *Manifest) Node(id string) *Node { return m.byID[id] }

// Children returns the nodes that depend on node.
func (m *Manifest) Children(node *Node) []*Node {
	m.linkChildren.Do(func() {
		for _, child := range m.Nodes {
			for _, parent := range child.Parents {
				parent.children = append(parent.children, child)
			}
		}
	})
	return node.children
}

// Version is a dbt release: major, minor and patch.
type Version [3]int

// ParseVersion reads the numbers at the start of a version such as 1.5.0rc1.
func ParseVersion(text string) Version {
	var v Version
	_, _ = fmt.Sscanf(text, "%d.%d.%d", &v[0], &v[1], &v[2])
	return v
}

// AtLeast reports whether v is the given release or a later one.
func (v Version) AtLeast(release ...int) bool { return slices.Compare(v[:], release) >= 0 }
