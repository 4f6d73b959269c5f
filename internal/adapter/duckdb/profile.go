package duckdb

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/manifest"
)

var (
	// One letter before a colon is a Windows drive.
	urlScheme  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_+.-]+:`)
	motherDuck = regexp.MustCompile(`(?i)^(ducklake:)?(md|motherduck):`)
)

// needsDbt returns why the embedded DuckDB cannot serve a target, or "".
func needsDbt(o conn.Target) string {
	p := o.Settings() // newDriver reports what cannot be read
	for _, key := range []string{"plugins", "filesystems", "remote", "module_paths"} {
		value := p.Value(key)
		if list, isList := value.([]any); value != nil && (!isList || len(list) > 0) {
			return "its profile sets " + key + ", which only dbt-duckdb supports"
		}
	}
	paths := []string{p.Text("path")}
	for _, attachment := range p.List("attach") {
		paths = append(paths, conn.TextOf(dictOf(attachment)["path"]))
	}
	switch {
	case slices.ContainsFunc(paths, motherDuck.MatchString):
		return "it uses MotherDuck, which dbt-duckdb logs in to"
	case urlScheme.MatchString(paths[0]):
		return "its path is not a local file"
	case !isBuiltIn:
		return "this build of dbtpart has no DuckDB in it, since that needs cgo"
	}
	return ""
}

// fileOf returns the absolute path of a DuckDB target's file, or "" if it has none: it is in
// memory, or remote.
func fileOf(o conn.Target) string {
	p := o.Settings()
	if p.Value("remote") != nil {
		return ""
	}
	return localFile(o.Project, p.Text("path"))
}

// localFile returns where DuckDB finds a database, or "" if that is not a file.
func localFile(project *manifest.Project, path string) string {
	if path == "" || strings.HasPrefix(path, ":memory:") || urlScheme.MatchString(path) {
		return ""
	}
	if rest, ok := strings.CutPrefix(path, "~"); ok {
		home, _ := os.UserHomeDir()
		path = filepath.Join(home, rest)
	}
	return conn.InProject(project, path)
}

func isMissing(file string) bool {
	_, err := os.Stat(file)
	return file != "" && os.IsNotExist(err)
}

// databaseName returns the name that DuckDB gives a file in SQL.
func databaseName(file string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(file), "."), ".")
	return name
}

func dictOf(value any) map[string]any {
	dict, _ := value.(map[string]any)
	return dict
}

func sortedKeys(dict map[string]any) []string { return slices.Sorted(maps.Keys(dict)) }

// literal returns a setting as a literal. DuckDB casts a string to the type that it needs.
func literal(value any) string {
	var items []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			items = append(items, literal(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		for _, key := range sortedKeys(value) {
			items = append(items, literal(key)+": "+literal(value[key]))
		}
		return "map {" + strings.Join(items, ", ") + "}"
	}
	return Spec.QuoteString(conn.TextOf(value))
}

// createSecrets returns the statements for a profile's secrets, named as dbt-duckdb names them.
func createSecrets(p *conn.Settings, readOnly bool) []string {
	entries := p.List("secrets")
	if p.Text("use_credential_provider") == "aws" {
		entries = append(entries, map[string]any{"type": "s3", "provider": "credential_chain"})
	}
	var statements []string
	for i, entry := range entries {
		secret, name, kind := dictOf(entry), "_dbt_secret_"+strconv.Itoa(i+1), "secret"
		if secret["type"] == nil {
			p.Refuse("secrets", "a list of dictionaries, each with a type")
		}
		var options []string
		for _, key := range sortedKeys(secret) {
			switch value := secret[key]; {
			case value == nil:
			case key == "name":
				name = conn.TextOf(value)
			case key == "persistent":
				if value == true && !readOnly {
					kind = "persistent secret"
				}
			case key == "extra_http_headers" && dictOf(value) == nil:
				options = append(options, key+" "+conn.TextOf(value))
			default:
				options = append(options, key+" "+literal(value))
			}
		}
		statements = append(statements, "create or replace "+kind+" "+name+" ("+strings.Join(options, ", ")+")")
	}
	return statements
}

// attach returns the statement for an entry of a profile's attach list.
func attach(project *manifest.Project, entry map[string]any, readOnly bool) string {
	options := map[string]any{}
	maps.Copy(options, dictOf(entry["options"]))
	for _, key := range []string{"type", "secret", "read_only"} {
		if entry[key] != nil && entry[key] != false {
			options[key] = entry[key]
		}
	}
	path, alias := conn.TextOf(entry["path"]), conn.TextOf(entry["alias"])
	path, _, _ = strings.Cut(path, "?")
	kind := strings.ToLower(conn.TextOf(options["type"]))
	if file := localFile(project, path); file != "" && (kind == "" || kind == "duckdb" || kind == "sqlite") {
		return attachFile(file, cmp.Or(alias, Spec.QuoteName(databaseName(file))), options, readOnly)
	}
	if alias != "" {
		alias = " as " + alias
	}
	return "attach if not exists " + literal(path) + alias + attachOptions(options)
}

func attachFile(file, alias string, options map[string]any, readOnly bool) string {
	if readOnly && isMissing(file) {
		file, options = ":memory:", nil
	} else if readOnly {
		options["read_only"] = true
	}
	return "attach if not exists " + literal(file) + " as " + alias + attachOptions(options)
}

var alreadyQuoted = regexp.MustCompile(`(?s)^\s*('.*'|".*")\s*$`)

func attachOptions(options map[string]any) string {
	var list []string
	for _, key := range sortedKeys(options) {
		value := options[key]
		text, isText := value.(string)
		switch {
		case value == nil || value == false:
		case value == true:
			list = append(list, key)
		case isText && key != "type" && key != "secret" && !alreadyQuoted.MatchString(text):
			list = append(list, key+" "+literal(text))
		default:
			list = append(list, key+" "+conn.TextOf(value))
		}
	}
	if len(list) == 0 {
		return ""
	}
	return " (" + strings.Join(list, ", ") + ")"
}

// explainLock names the way forward if DuckDB could not open a file because another process has it.
func explainLock(err error) error {
	if err != nil && lockedFile.MatchString(err.Error()) {
		return fmt.Errorf("%w, and DuckDB allows one at a time; wait for that one or close it, then run again\n%w", errLocked, err)
	}
	return err
}

// errLocked is in the error for a DuckDB file that another process has open.
var errLocked = errors.New("another process has the DuckDB file open")

var lockedFile = regexp.MustCompile(`Could not set lock on file|File is already open in|being used by another process`)
