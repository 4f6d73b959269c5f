//go:build cgo

package duckdb

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

const isBuiltIn = true

type database struct {
	conn.Target
	file       string
	config     url.Values
	extensions []any
	// prepare is run once for the database, and settings for each session.
	prepare, settings []string
	attempts          int

	mu        sync.Mutex
	connector *duckdb.Connector
	use       []string // selects the target's database, where it had to be attached
}

func newDriver(o conn.Target) (conn.Driver, error) {
	p := o.Settings()
	p.Value("path") // fileOf keeps quiet about an unset variable
	db := &database{Target: o, file: fileOf(o), extensions: p.List("extensions"), prepare: createSecrets(p, o.ReadOnly)}
	db.config = url.Values{
		"autoinstall_known_extensions": {"false"},
		// dbt-duckdb shares the file, and DuckDB 1 cannot open one in 2.0's format. A file that exists keeps its own.
		"storage_compatibility_version": {"v0.10.2"},
		// Models mean what they do in DuckDB 1.5, unless the profile says otherwise.
		"error_on_division_by_zero":            {"false"},
		"lambda_syntax":                        {"ENABLE_SINGLE_ARROW"},
		"legacy_disable_null_type":             {"true"},
		"regex_match_operator_semantics":       {"full"},
		"table_function_identifier_conversion": {"ENABLE_IMPLICIT_STRING"},
	}
	for key, value := range p.Dict("config_options") {
		if _, isList := value.([]any); isList {
			value = literal(value)
		}
		db.config.Set(key, conn.TextOf(value))
	}
	for _, entry := range p.List("attach") {
		if dictOf(entry)["path"] == nil {
			p.Refuse("attach", "a list of dictionaries, each with a path")
		}
		db.prepare = append(db.prepare, attach(o.Project, dictOf(entry), o.ReadOnly))
	}
	settings := p.Dict("settings")
	// Under dbt, a model's read_csv('data.csv') is relative to the project.
	if dir := conn.InProject(o.Project, "."); dir != conn.Absolute(".") && !db.config.Has("lock_configuration") {
		db.settings = []string{"set file_search_path = " + literal(dir)}
	}
	for _, key := range sortedKeys(settings) {
		db.settings = append(db.settings, "set "+key+" = "+literal(settings[key]))
	}
	attempts, _ := p.Dict("retries")["connect_attempts"].(float64)
	db.attempts = int(attempts)
	return db, p.Err
}

func (db *database) Open(ctx context.Context) (conn.Link, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for attempt := 1; db.connector == nil; attempt++ {
		err := explainLock(db.start(ctx))
		if err == nil {
			break
		}
		if attempt >= db.attempts || !errors.Is(err, errLocked) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Second << (attempt - 1)):
		}
	}
	session, err := connect(ctx, db.connector)
	if err != nil {
		return nil, err
	}
	if err := session.Run(ctx, slices.Concat(db.use, db.settings), nil); err != nil {
		session.Close()
		return nil, fmt.Errorf("the settings of the target %s in profiles.yml: %w", db.Output.Name, err)
	}
	return session, nil
}

func (db *database) start(ctx context.Context) error {
	file, config, prepare := db.file, maps.Clone(db.config), db.prepare
	db.use = nil
	switch {
	// The driver reads a path as a URL, so one with a URL's punctuation is attached instead.
	case db.ReadOnly && isMissing(file), strings.ContainsAny(file, "?#%"):
		name := Spec.QuoteName(databaseName(file))
		prepare = append([]string{attachFile(file, name, map[string]any{}, db.ReadOnly)}, prepare...)
		file, db.use = "", []string{"use " + name}
	case db.ReadOnly && file != "":
		config.Set("access_mode", "read_only")
	}
	connector, err := duckdb.NewConnector(file+"?"+config.Encode(), nil)
	if err != nil {
		return fmt.Errorf("the target %s in profiles.yml: %w", db.Output.Name, err)
	}
	if err := db.setUp(ctx, connector, prepare); err != nil {
		return errors.Join(fmt.Errorf("the target %s in profiles.yml: %w", db.Output.Name, err), connector.Close())
	}
	db.connector = connector
	return nil
}

func (db *database) setUp(ctx context.Context, connector *duckdb.Connector, statements []string) error {
	session, err := connect(ctx, connector)
	if err != nil {
		return err
	}
	defer session.Close()
	for _, extension := range db.extensions {
		name, from := literal(extension), ""
		if entry := dictOf(extension); entry != nil {
			name, from = literal(entry["name"]), " from "+conn.TextOf(entry["repo"])
		}
		// One that is built in or installed needs no download.
		if missing := session.Run(ctx, []string{"load " + name}, nil); missing != nil {
			if err := session.Run(ctx, []string{"install " + name + from, "load " + name}, nil); err != nil {
				return err
			}
		}
	}
	if err = session.Run(ctx, statements, nil); err != nil {
		// DuckDB goes on to quote the statement, and may cut a secret so that masking misses it.
		reason, _, _ := strings.Cut(err.Error(), "\n\nLINE ")
		return errors.New(reason)
	}
	return nil
}

// Release keeps a database that is only in memory, since its tables would be lost.
func (db *database) Release() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	connector := db.connector
	if connector == nil || db.file == "" && len(db.prepare) == 0 {
		return nil
	}
	db.connector = nil
	return connector.Close()
}

type link struct{ db *duckdb.Conn }

func connect(ctx context.Context, connector *duckdb.Connector) (*link, error) {
	db, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &link{db.(*duckdb.Conn)}, nil
}

func (s *link) Run(ctx context.Context, statements []string, each func(conn.Row)) (err error) {
	for i, statement := range statements {
		if each != nil && i == len(statements)-1 {
			err = s.query(ctx, statement, each)
		} else {
			_, err = s.db.ExecContext(ctx, statement, nil)
		}
		if err != nil && !conn.IsBlank(Spec.Dialect, statement) { // the driver refuses a script with no statement
			return err
		}
	}
	return nil
}

func (s *link) query(ctx context.Context, query string, each func(conn.Row)) error {
	result, err := s.db.QueryContext(ctx, query, nil)
	if err != nil {
		return err
	}
	defer result.Close()
	values := make([]driver.Value, len(result.Columns()))
	for err = result.Next(values); err == nil; err = result.Next(values) {
		row := make(conn.Row, len(values))
		for i, value := range values {
			row[i] = conn.Value{Text: textOf(value, result.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i)), Null: value == nil}
		}
		each(row)
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// timeLayouts follow ISO 8601, as other drivers' text does.
var timeLayouts = map[string]string{"DATE": time.DateOnly, "TIME": "15:04:05.999999", "TIMESTAMPTZ": "2006-01-02 15:04:05.999999-07"}

func textOf(value driver.Value, typeName string) string {
	switch value := value.(type) {
	case time.Time:
		return value.UTC().Format(cmp.Or(timeLayouts[typeName], "2006-01-02 15:04:05.999999"))
	case duckdb.Decimal:
		return conn.PlainNumber(value.String())
	}
	return conn.TextOf(value)
}

func (s *link) Describe(ctx context.Context, relation warehouse.Relation) (*warehouse.Table, error) {
	return conn.DescribeWith(ctx, s, columnsQuery(relation))
}

func (s *link) Close() { _ = s.db.Close() } // it fails only when closed already
