package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/scope"
	"github.com/dbtpart/dbtpart/manifest"
)

// HasScopeMacro reports whether the manifest holds the macro that `init` adds.
func (p *Project) HasScopeMacro() bool {
	return p.Macros.Package(p.ProjectName)[scope.MacroName] != nil
}

func isOurHook(macro *manifest.Macro) bool {
	return strings.Contains(scope.MacroFile(nil), strings.ReplaceAll(macro.Source, "\r\n", "\n"))
}

// Installation is what Init did.
type Installation struct {
	Path    string
	Existed bool
	// Unhooked is set when the project overrides every macro from which ours could be called.
	Unhooked bool
}

// Init adds the macro that lets dbt use the scopes. It never overwrites a file.
func Init(options manifest.Options) (done Installation, err error) {
	p, err := manifest.Open(options, adapter.Spec)
	if err != nil {
		return done, err
	}
	if p.Dir == "" {
		return done, errors.New("there is no dbt_project.yml beside the manifest; run `dbtpart init` in the project, or give --project-dir")
	}
	own := p.Macros.Package(p.ProjectName)
	if macro := own[scope.MacroName]; macro != nil {
		if text, _ := os.ReadFile(p.Files.Path(macro.Package, macro.Path)); strings.Contains(string(text), scope.MacroName) {
			return Installation{Path: p.Files.Path(macro.Package, macro.Path), Existed: true}, nil
		}
	}
	taken := slices.DeleteFunc(slices.Clone(scope.Hooks), func(hook string) bool { return own[hook] == nil || isOurHook(own[hook]) })
	done = Installation{Path: filepath.Join(p.Dir, p.Settings.MacroFolder(), "dbtpart.sql"), Unhooked: len(taken) == len(scope.Hooks)}
	if err := os.MkdirAll(filepath.Dir(done.Path), 0o777); err != nil {
		return done, err
	}
	file, err := os.OpenFile(done.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		text, _ := os.ReadFile(done.Path)
		done.Existed = strings.Contains(string(text), "macro "+scope.MacroName+"(")
		if done.Existed {
			return done, nil
		}
		return done, fmt.Errorf("%s exists, and holds something else; rename it, and run `dbtpart init` again", done.Path)
	} else if err != nil {
		return done, err
	}
	_, err = file.WriteString(scope.MacroFile(taken))
	return done, errors.Join(err, file.Close())
}
