package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// Options say where a project is and how dbt would be called on it. Each may be empty.
type Options struct {
	ProjectDir, ProfilesDir string
	Profile, Target         string
	TargetPath              string
	Manifest                string
	Vars                    string // YAML, as dbt's --vars takes it
}

// userVars returns --vars, or nil if it was not given.
func (o Options) userVars() (*jinja.Dict, error) {
	if o.Vars == "" {
		return nil, nil
	}
	value, err := ParseYAML([]byte(o.Vars))
	vars, ok := value.(*jinja.Dict)
	if !ok {
		return nil, fmt.Errorf("--vars: %w; write it as '{name: value}', with a space after each colon",
			cmp.Or(err, errors.New("it is not a YAML dictionary")))
	}
	return vars, nil
}

// findProject returns the folder that holds dbt_project.yml, or "".
func (o Options) findProject() (string, error) {
	if dir := o.ProjectDir; dir != "" {
		if !isFile(filepath.Join(dir, projectFile)) {
			return "", fmt.Errorf("%s has no %s; point --project-dir at the root of a dbt project", dir, projectFile)
		}
		return filepath.Clean(dir), nil
	}
	if o.Manifest != "" {
		if beside := filepath.Join(filepath.Dir(o.manifestFile("")), ".."); isFile(filepath.Join(beside, projectFile)) {
			return beside, nil
		}
	}
	return projectAbove()
}

func (o Options) manifestFile(targetDir string) string {
	path := cmp.Or(o.Manifest, targetDir)
	if info, err := os.Stat(path); o.Manifest == "" || (err == nil && info.IsDir()) {
		return filepath.Join(path, "manifest.json")
	}
	return path
}

// projectAbove returns the folder of the project that the current one is in, or "".
func projectAbove() (string, error) {
	absolute, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := "."; ; dir = filepath.Join(dir, "..") {
		if isFile(filepath.Join(dir, projectFile)) {
			return dir, nil
		}
		parent := filepath.Dir(absolute)
		if parent == absolute {
			return "", nil
		}
		absolute = parent
	}
}

// projectBelow returns the folder of the only project under the current one, or "".
func projectBelow() (string, error) {
	const maxDepth = 4
	var found []string
	_ = filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(dir); {
		case err != nil || !entry.IsDir() || dir == ".":
			return nil //nolint:nilerr // a folder that cannot be read holds no project of the user's
		case name[0] == '.' || slices.Contains([]string{"node_modules", "site-packages", "dbt_packages"}, name):
		case isFile(filepath.Join(dir, "manifest.json")): // a state, which may have a copy of the project file
		case isFile(filepath.Join(dir, projectFile)):
			found = append(found, dir)
		case strings.Count(dir, string(filepath.Separator)) < maxDepth-1:
			return nil
		}
		return fs.SkipDir
	})
	if len(found) > 1 {
		return "", fmt.Errorf("there are several dbt projects here (%s); name one with --project-dir", strings.Join(found, ", "))
	}
	return strings.Join(found, ""), nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
