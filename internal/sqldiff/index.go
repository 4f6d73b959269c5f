package sqldiff

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
)

// modelIndex is the file that describes one model of a snapshot.
type modelIndex struct {
	Name  string            `json:"name"`
	Facts map[string]string `json:"facts"`
	// BySource says why the model's source is among its files.
	BySource string       `json:"by_source,omitempty"`
	Files    []indexEntry `json:"files,omitempty"`
}

// indexEntry is one text. It is either the file at Path, or the file Like in the same
// folder with other figures, so that an edit to a model changes few files.
type indexEntry struct {
	Form Form              `json:"form"`
	Path string            `json:"path"`
	Like string            `json:"like,omitempty"`
	With map[string]string `json:"with,omitempty"`
}

// maxBases bounds the search for a file that another is like.
const maxBases = 32

// encode returns a model's files, and which of them is its index.
func (m *model) encode(folder string) (string, map[string]string) {
	type base struct {
		file
		pieces []string
	}
	files, bases := map[string]string{}, map[Form][]base{}
	index := modelIndex{Name: m.name, Facts: m.facts}
	all := slices.Concat(m.files, m.upstream)
	if m.bySource != "" {
		// The rest of the reason has line numbers, which would change with every edit.
		index.BySource, _, _ = strings.Cut(m.bySource, ":")
		all = append(all, m.source)
	}
	var entries []string
	for _, f := range all {
		entry, pieces := indexEntry{Form: f.form, Path: f.path}, cut(f.text)
		for _, other := range bases[f.form] {
			if figures, ok := substitution(other.pieces, pieces); ok {
				entry.Like, entry.With = path.Base(other.path), figures
				break
			}
		}
		if entry.Like == "" {
			files[f.path] = f.text
			if (f.form == Select || f.form == Statements) && len(bases[f.form]) < maxBases {
				bases[f.form] = append(bases[f.form], base{f, pieces})
			}
		}
		entries = append(entries, "    "+spellValue(entry))
	}
	name := "models/" + folder + ".json"
	files[name] = strings.TrimSuffix(indented(index), "\n}\n") + ",\n  \"files\": [\n" + strings.Join(entries, ",\n") + "\n  ]\n}\n"
	return name, files
}

func indented(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // strings and numbers always encode
	return text.String()
}

// load reads a model, or returns nil if the snapshot does not have it.
func (s *snapshot) load(id string) (*model, error) {
	name, listed := s.head.Models[id]
	if !listed {
		return nil, nil
	}
	var index modelIndex
	text, err := s.file(name)
	if err == nil {
		err = json.Unmarshal([]byte(text), &index)
	}
	if err != nil {
		return nil, s.damaged(name, err)
	}
	m := &model{name: index.Name, facts: index.Facts, bySource: index.BySource}
	bases := map[string][]string{}
	for _, entry := range index.Files {
		f := file{form: entry.Form, path: entry.Path}
		if entry.Form != FirstRun {
			f.key = strings.TrimSuffix(path.Base(entry.Path), path.Ext(entry.Path))
		}
		if entry.Like == "" {
			f.text, err = s.file(entry.Path)
			bases[entry.Path] = cut(f.text)
		} else if base := bases[path.Join(path.Dir(entry.Path), entry.Like)]; base != nil {
			f.text = substitute(base, entry.With)
		} else {
			err = fmt.Errorf("%s is like %s, which is not listed before it", entry.Path, entry.Like)
		}
		switch {
		case err != nil:
			return nil, s.damaged(name, err)
		case f.form == Source:
			m.source = f
		case f.form == Upstream:
			m.upstream = append(m.upstream, f)
		default:
			m.files = append(m.files, f)
		}
	}
	return m, nil
}
