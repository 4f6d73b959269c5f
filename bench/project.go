package main

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

//go:embed projects
var templates embed.FS

// firstHour is where the models begin.
var firstHour = time.Date(2022, 12, 1, 0, 0, 0, 0, time.UTC)

// hour spells the nth hour after firstHour.
func hour(n int) string {
	return firstHour.Add(time.Duration(n) * time.Hour).Format("2006-01-02T15:04")
}

func hourVars(n int) string { return fmt.Sprintf(`{target_partition: "%s"}`, hour(n)) }

// hours are the flags for a range of them.
func hours(from, count int) []string {
	return []string{"--event-time-start", hour(from) + ":00", "--event-time-end", hour(from+count) + ":00"}
}

// files maps a project's paths to their text.
type files map[string]string

// templateFiles returns all that is under some folders of projects/.
func templateFiles(folders ...string) files {
	found := files{}
	for _, folder := range folders {
		root := "projects/" + folder
		_ = fs.WalkDir(templates, root, func(name string, _ fs.DirEntry, _ error) error {
			if text, err := templates.ReadFile(name); err == nil { // only a folder cannot be read
				found[strings.TrimPrefix(name, root+"/")] = string(text)
			}
			return nil
		})
	}
	return found
}

// project is a dbt project that dbt has parsed.
type dbtProject struct {
	bench *bench
	dir   string
}

const (
	manifestFile = "target/manifest.json"
	parseCache   = "partial_parse.msgpack"
	// peerTarget is where dbt writes when it is timed, so that dbtpart's input stays the same.
	peerTarget = "target-dbt"
)

// project writes and parses a project, unless the work folder has it from the same files.
func (b *bench) dbtProject(name string, content files) (*dbtProject, error) {
	content["profiles.yml"] = strings.Replace(content["profiles.yml"], "BENCH_DATABASE", b.database, 1)
	hash := sha256.New()
	fmt.Fprint(hash, content)
	p := &dbtProject{b, filepath.Join(b.work, fmt.Sprintf("%s-%.4x", name, hash.Sum(nil)))}
	if _, err := os.Stat(p.path(peerTarget, parseCache)); err == nil {
		return p, nil
	}
	log.Printf("  dbt parses %s", p.dir)
	for name, text := range content {
		if err := writeFile(p.path(name), text); err != nil {
			return nil, err
		}
	}
	if _, err := b.execute(p.command("dbt", "parse", "--vars", hourVars(0))); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(p.path(peerTarget), 0o777); err != nil {
		return nil, err
	}
	_, err := b.execute(p.command("cp", p.path("target", parseCache), p.path(peerTarget)))
	return p, err
}

func writeFile(path, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666))
}

func (p *dbtProject) path(names ...string) string {
	return filepath.Join(p.dir, filepath.Join(names...))
}

func (p *dbtProject) command(words ...string) command { return command{dir: p.dir, words: words} }

func (p *dbtProject) dbtpart(words ...string) command {
	return p.command(slices.Concat([]string{p.bench.dbtpart}, words)...)
}

func (p *dbtProject) dbt(words ...string) command {
	return p.command(slices.Concat([]string{"dbt"}, words, []string{"--target-path", peerTarget})...)
}

func (c command) with(words ...string) command {
	c.words = slices.Concat(c.words, words)
	return c
}
