package sqldiff

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

func snapshotProject(t *testing.T, limit string) string {
	return testproject.Write(t, nil,
		hourly("m", "  \r\n{% if 'T00' in var('target_partition') %}and at_midnight {% endif %}limit "+limit+"\n\n\n"),
		hourly("asks", "{{ run_query('select 1') }} limit "+limit))
}

// testdata/snapshot-v1 is never written again: every later dbtpart must read it.
func TestReadsVersion1(t *testing.T) {
	report := must(AgainstSnapshot(open(snapshotProject(t, "1")), filepath.Join("testdata", "snapshot-v1"), false, Options{}))
	for _, m := range report.Models {
		for _, change := range m.Changes {
			// The statements around a SELECT may be improved.
			if change.Form == Select || change.Form == Source || len(m.Facts) > 0 {
				t.Errorf("the same project differs:\n%s", report.Text(false))
			}
		}
	}
	report = must(AgainstSnapshot(open(snapshotProject(t, "2")), filepath.Join("testdata", "snapshot-v1"), false, Options{}))
	wantText(t, "edited", report, "2 changed", "in 24 of the 27", "-limit 1\n+limit 2\n", "-and at_midnight limit 1\n", "source/asks.txt")
}

func TestSnapshotSurvivesCheckoutsAndFixers(t *testing.T) {
	project, dir := snapshotProject(t, "1"), t.TempDir()
	must(AgainstSnapshot(open(project), dir, true, Options{}))
	written := readTree(t, dir)
	for name, text := range written {
		if regexp.MustCompile(`[ \t\r]\n|\n\n\z|[^\n]\z`).MatchString(text) {
			t.Errorf("a fixer would change %s: %q", name, text)
		}
	}
	for name, spoil := range map[string]func(string) string{
		"CRLF":             func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"no final newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
		"byte order mark":  func(text string) string { return "\ufeff" + text + "\n\n" },
	} {
		for path, text := range written {
			testproject.Put(t, dir, files{path: spoil(text)})
		}
		testproject.Put(t, dir, files{".dbtpart/files": strings.ReplaceAll(testproject.Read(t, dir, ".dbtpart/files"), "\n", "\r\n")})
		wantText(t, name, must(AgainstSnapshot(open(project), dir, true, Options{})), "No difference")
		if !reflect.DeepEqual(readTree(t, dir), written) {
			t.Errorf("after %s, an update gives other bytes", name)
		}
	}
}

func TestUpdateRemovesOnlyItsOwn(t *testing.T) {
	dir := t.TempDir()
	must(AgainstSnapshot(open(snapshotProject(t, "1")), dir, true, Options{}))
	testproject.Put(t, dir, files{"README.md": "ours", "compiled/m/notes.txt": "ours"})
	must(AgainstSnapshot(open(testproject.Write(t, nil)), dir, true, Options{}))
	if left := readTree(t, dir, SnapshotFile); !reflect.DeepEqual(left, files{"README.md": "ours", "compiled/m/notes.txt": "ours"}) {
		t.Errorf("left %v", left)
	}
}

func TestUpdateOfASelectionKeepsTheRest(t *testing.T) {
	dir, edited := t.TempDir(), snapshotProject(t, "2")
	must(AgainstSnapshot(open(snapshotProject(t, "1")), dir, true, Options{}))
	one := must(project.Open(project.Options{ProjectDir: edited, Select: []string{"m"}, Now: time.Now()}))
	wantText(t, "selected", must(AgainstSnapshot(one, dir, true, Options{})), "# m: changed", "!asks")
	wantText(t, "all", must(AgainstSnapshot(open(edited), dir, false, Options{})), "# asks: changed", "!# m: ")
}

func TestPatchUpdatesASnapshot(t *testing.T) {
	patched, updated, edited := t.TempDir(), t.TempDir(), testproject.Write(t, nil, hourly("m", "limit 2"), hourly("new", ""))
	must(AgainstSnapshot(open(snapshotProject(t, "1")), patched, true, Options{}))
	must(AgainstSnapshot(open(edited), updated, true, Options{}))
	applyPatch(t, patched, must(AgainstSnapshot(open(edited), patched, false, Options{Patch: true})).Patch())
	if got, want := readTree(t, patched), readTree(t, updated); !reflect.DeepEqual(got, want) {
		t.Errorf("the patched snapshot differs:\n%s", patchOf(got, want))
	}
}

func TestSnapshotHoldsNothingOfTheEnvironment(t *testing.T) {
	t.Setenv("REGION", "atlantis")
	t.Setenv("TENANT", "atlantis")
	dir := t.TempDir()
	must(AgainstSnapshot(open(testproject.Write(t, nil, hourly("m", "and r = '{{ env_var('REGION', 'eu') }}' and t = '{{ env_var('TENANT') }}'"))), dir, true, Options{}))
	if all := patchOf(nil, readTree(t, dir)); strings.Contains(all, "atlantis") || !strings.Contains(all, "and r = 'eu' and t = 'ENV_TENANT'") {
		t.Errorf("got\n%s", all)
	}
}

func TestSnapshotErrors(t *testing.T) {
	project := snapshotProject(t, "1")
	for want, spoil := range map[string]func(dir string) (string, Options){
		"holds no snapshot": func(string) (string, Options) { return t.TempDir(), Options{} },
		"dbt would parse":   func(string) (string, Options) { return filepath.Join(project, "snapshots", "sql"), Options{} },
		"the range of":      func(dir string) (string, Options) { return dir, Options{Range: days("2022-01-01", "2022-01-02")} },
		"the target of":     func(dir string) (string, Options) { return dir, Options{AsTarget: "prod"} },
		"both --start and": func(dir string) (string, Options) {
			return dir, Options{Range: partition.Range{Start: &partition.Moment{}}}
		},
		"upgrade dbtpart":      overwrite(t, SnapshotFile, `{"format_version": 2, "models": []}`),
		"snapshot.json is dam": overwrite(t, SnapshotFile, "<<<<<<< HEAD"),
		"not a path inside":    overwrite(t, "models/m.json", `{"files": [{"form": "select", "path": "../outside.sql"}]}`),
		"m.json is damaged": func(dir string) (string, Options) {
			_ = os.RemoveAll(filepath.Join(dir, "compiled"))
			return dir, Options{}
		},
	} {
		dir := t.TempDir()
		must(AgainstSnapshot(open(project), dir, true, Options{}))
		dir, options := spoil(dir)
		if _, err := AgainstSnapshot(open(project), dir, false, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		} else if strings.Contains(err.Error(), "anew with --update") {
			must(AgainstSnapshot(open(project), dir, true, Options{}))
			wantText(t, "mended", must(AgainstSnapshot(open(project), dir, false, Options{})), "No difference")
		}
	}
}

func overwrite(t *testing.T, name, text string) func(string) (string, Options) {
	return func(dir string) (string, Options) {
		testproject.Put(t, dir, files{name: text})
		return dir, Options{}
	}
}
