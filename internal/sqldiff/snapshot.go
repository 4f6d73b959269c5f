package sqldiff

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/tree"
	"github.com/dbtpart/dbtpart/rewrite"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// SnapshotVersion is the format that is written. docs/review.md describes it.
const SnapshotVersion = 1

// SnapshotFile is what makes a folder a snapshot.
const SnapshotFile = "snapshot.json"

// snapshotHead is snapshot.json.
type snapshotHead struct {
	FormatVersion int    `json:"format_version"`
	Project       string `json:"project"`
	Adapter       string `json:"adapter"`
	Target        string `json:"target"`
	Partition     string `json:"partition,omitempty"`
	Start         string `json:"start,omitempty"`
	End           string `json:"end,omitempty"`
	// Models maps each model's unique ID to the file that describes it.
	Models map[string]string `json:"models"`
}

// snapshot is a folder of committed SQL, and what has been read of it.
type snapshot struct {
	dir   string
	head  snapshotHead
	mutex sync.Mutex
	read  map[string]string
}

// AgainstSnapshot compares a project with the snapshot in dir. With update, it then
// makes the snapshot that of the project. It uses up the project.
func AgainstSnapshot(project *project.Project, dir string, update bool, options Options) (*Report, error) {
	old, err := openSnapshot(project, dir, update)
	if err != nil {
		return nil, err
	}
	head, err := old.nextHead(project, update, options)
	if err != nil {
		return nil, err
	}
	span, err := head.span()
	if err != nil {
		return nil, old.damaged(SnapshotFile, err)
	}
	selfCheckFailed := failedSelfChecks(project)
	current, err := newSide(project, neutralView(project, head.Target), span)
	if err != nil {
		return nil, err
	}
	next := map[string]string{}
	var lacking []string
	load := func(id string) (pair, error) {
		before, err := old.load(id)
		if err != nil && update {
			before, err = nil, nil // it is about to be written anew
		}
		after := current.capture(id).tidied()
		if before == nil && after == nil {
			before = &model{name: id}
		}
		return pair{id, before, after}, err
	}
	report, err := compareAll(current, slices.Collect(maps.Keys(old.head.Models)), load, func(p pair, change *ModelChange) {
		if !update && p.lacksUpstream() && len(change.Changes) == 0 {
			old.mutex.Lock()
			lacking = append(lacking, change.Name)
			old.mutex.Unlock()
		}
		if p.after != nil && (update || options.Patch) {
			index, files := p.after.encode(current.models[p.id].Folder)
			old.mutex.Lock()
			defer old.mutex.Unlock()
			head.Models[p.id] = index
			maps.Copy(next, files)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(selfCheckFailed)) {
		report.Notes = append(report.Notes, "dbt compiled other SQL for "+current.Node(id).Label+" than dbtpart makes, so a change to it may not show. See `dbtpart verify`.")
	}
	if len(lacking) > 0 {
		slices.Sort(lacking)
		report.Notes = append(report.Notes, "The snapshot lacks the views and functions of "+someOf(lacking)+", so a change to those does not show. --update adds them.")
	}
	if !update && !options.Patch {
		return report, nil
	}
	if err := old.keepUnselected(current, head, next); err != nil {
		return nil, err
	}
	next[SnapshotFile] = indented(head)
	if options.Patch {
		report.patch = patchOf(old.read, next)
	}
	if !update {
		return report, nil
	}
	return report, writeSnapshot(dir, next)
}

func openSnapshot(project *project.Project, dir string, update bool) (*snapshot, error) {
	s := &snapshot{dir: dir, read: map[string]string{}}
	if project.Settings.Parses(dir) {
		return nil, fmt.Errorf("dbt would parse the SQL in %s as part of the project; keep the snapshot in a folder of its own, such as dbtpart_snapshot", dir)
	}
	if err := tree.Restore(dir); err != nil {
		return nil, err
	}
	text, err := s.file(SnapshotFile)
	switch {
	case errors.Is(err, fs.ErrNotExist) && update:
		return s, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s holds no snapshot; make one with `%s`", dir, rewrite.Command{Args: []string{"dbtpart", "diff", "--snapshot", dir, "--update"}})
	case err != nil:
		return nil, err
	}
	err = json.Unmarshal([]byte(text), &s.head)
	switch {
	case s.head.FormatVersion > SnapshotVersion:
		return nil, fmt.Errorf("%s has format version %d, and this dbtpart reads up to %d; upgrade dbtpart", filepath.Join(dir, SnapshotFile), s.head.FormatVersion, SnapshotVersion)
	case err == nil && s.head.FormatVersion >= 1:
		return s, nil
	case update:
		s.head = snapshotHead{}
		return s, nil
	}
	return nil, s.damaged(SnapshotFile, cmp.Or(err, errors.New("it has no format_version")))
}

func (s *snapshot) damaged(name string, err error) error {
	return fmt.Errorf("%s is damaged: %w; restore it, or write the snapshot anew with --update", filepath.Join(s.dir, name), err)
}

// file returns the text of a file, without what a checkout or a fixer may have changed.
func (s *snapshot) file(name string) (string, error) {
	if !fs.ValidPath(name) || !filepath.IsLocal(filepath.FromSlash(name)) {
		return "", fmt.Errorf("%q is not a path inside it", name)
	}
	data, err := os.ReadFile(filepath.Join(s.dir, filepath.FromSlash(name)))
	if err != nil {
		return "", err
	}
	text := tidy(string(data))
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.read[name] = text
	return text, nil
}

// nextHead takes the range and the target from the flags, and else from the snapshot.
func (s *snapshot) nextHead(project *project.Project, update bool, options Options) (snapshotHead, error) {
	head := s.head
	head.FormatVersion, head.Project, head.Adapter, head.Models = SnapshotVersion, project.ProjectName, project.Adapter, map[string]string{}
	head.Target = cmp.Or(options.AsTarget, head.Target, project.Rewriter.Target.Name, "default")
	if span := options.Range; isRange(span) {
		if span.At == nil && (span.Start == nil || span.End == nil) {
			return head, errors.New("a snapshot's range must not move with the clock; give both --start and --end")
		}
		head.Partition, head.Start, head.End = spellMoment(span.At), spellMoment(span.Start), spellMoment(span.End)
	}
	for _, setting := range [][3]string{
		{"project", s.head.Project, head.Project}, {"adapter", s.head.Adapter, head.Adapter},
		{"target", s.head.Target, head.Target}, {"range", s.head.rangeText(), head.rangeText()},
	} {
		if s.head.FormatVersion > 0 && setting[1] != setting[2] && (!update || project.HasSelectors()) {
			return head, fmt.Errorf("the %s of the snapshot in %s is %s, not %s; to change that, use --update without --select", setting[0], s.dir, setting[1], setting[2])
		}
	}
	return head, nil
}

func spellMoment(moment *partition.Moment) string {
	switch {
	case moment == nil:
		return ""
	case moment.Zoned:
		return moment.Time.Format("2006-01-02T15:04:05Z07:00")
	}
	return moment.Time.Format("2006-01-02T15:04:05")
}

func (h snapshotHead) rangeText() string {
	if h.Start != "" {
		return h.Start + " to " + h.End
	}
	return cmp.Or(h.Partition, "the default")
}

func (h snapshotHead) span() (partition.Range, error) {
	var problems []error
	moment := func(text string) *partition.Moment {
		if text == "" {
			return nil
		}
		parsed, err := partition.ParseMoment(text)
		problems = append(problems, err)
		return &parsed
	}
	span := partition.Range{At: moment(h.Partition), Start: moment(h.Start), End: moment(h.End), Now: fixedNow}
	return span, cmp.Or(errors.Join(problems...), span.Validate())
}

var requiredEnv = regexp.MustCompile(`env_var\s*\(\s*\\?['"](\w+)\\?['"]\s*\)`)

// neutralView is the same on every machine. Nothing of the profile, the
// environment, the catalog or dbt's last call reaches a committed file.
func neutralView(opened *project.Project, target string) viewpoint {
	// An environment variable takes its default. One that has none stands for itself.
	required := sync.OnceValue(func() map[string]bool {
		names := map[string]bool{}
		scan := func(source string) {
			if strings.Contains(source, "env_var") {
				for _, match := range requiredEnv.FindAllStringSubmatch(source, -1) {
					names[match[1]] = true
				}
			}
		}
		for _, node := range opened.Nodes {
			scan(node.JSON.Raw)
		}
		for _, macro := range opened.Macros.All {
			scan(macro.Source)
		}
		return names
	})
	return viewpoint{
		Target:   dbtcontext.Target{Name: target, Database: "DATABASE", Schema: "SCHEMA"},
		Settings: rewrite.Settings{Now: fixedNow, Getenv: func(name string) (string, bool) { return "ENV_" + name, required()[name] }},
		Vars:     cmp.Or(opened.UserVars, jinja.NewDict()),
	}
}

// keepUnselected carries over the models that the selection left out.
func (s *snapshot) keepUnselected(current *side, head snapshotHead, next map[string]string) error {
	for id, index := range s.head.Models {
		if current.covers(id) {
			continue
		}
		kept := &snapshot{dir: s.dir, head: s.head, read: map[string]string{}}
		if _, err := kept.load(id); err != nil {
			return err
		}
		head.Models[id] = index
		maps.Copy(next, kept.read)
		maps.Copy(s.read, kept.read)
	}
	return nil
}

func writeSnapshot(dir string, files map[string]string) (err error) {
	writer, err := tree.Begin(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	for name, text := range files {
		if err := writer.Write(name, text); err != nil {
			return err
		}
	}
	return writer.Commit()
}

// tidy gives a text the form that line-ending, trailing-whitespace and end-of-file fixers all leave alone.
func tidy(text string) string {
	var tidied strings.Builder
	tidied.Grow(len(text) + 1)
	for line := range strings.Lines(strings.TrimRight(strings.TrimPrefix(text, "\ufeff"), " \t\r\n\v\f")) {
		tidied.WriteString(strings.TrimRight(line, " \t\r\n\v\f"))
		tidied.WriteByte('\n')
	}
	return tidied.String()
}

// tidied returns the model as a snapshot keeps it.
func (m *model) tidied() *model {
	if m == nil {
		return nil
	}
	for i := range m.files {
		m.files[i].text = tidy(m.files[i].text)
	}
	for i := range m.upstream {
		m.upstream[i].text = tidy(m.upstream[i].text)
	}
	m.source.text = tidy(m.source.text)
	return m
}
