//go:build cgo

package conn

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

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

const hasDuckDB = true

type duckDB struct {
	Options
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

func newDuckDB(o Options) (warehouse, error) {
	p := &profile{output: o.Output}
	p.value("path") // DuckDBFile keeps quiet about an unset variable
	db := &duckDB{Options: o, file: DuckDBFile(o.Project, o.Output), extensions: p.list("extensions"), prepare: createSecrets(p, o.ReadOnly)}
	db.config = url.Values{"autoinstall_known_extensions": {"false"}}
	for key, value := range p.dict("config_options") {
		if _, isList := value.([]any); isList {
			value = duckDBValue(value)
		}
		db.config.Set(key, textOf(value))
	}
	for _, entry := range p.list("attach") {
		if dictOf(entry)["path"] == nil {
			p.refuse("attach", "a list of dictionaries, each with a path")
		}
		db.prepare = append(db.prepare, attach(o.Project, dictOf(entry), o.ReadOnly))
	}
	settings := p.dict("settings")
	// Under dbt, a model's read_csv('data.csv') is relative to the project.
	if dir := inProject(o.Project, "."); dir != absolute(".") && !db.config.Has("lock_configuration") {
		db.settings = []string{"set file_search_path = " + duckDBValue(dir)}
	}
	for _, key := range sortedKeys(settings) {
		db.settings = append(db.settings, "set "+key+" = "+duckDBValue(settings[key]))
	}
	attempts, _ := p.dict("retries")["connect_attempts"].(float64)
	db.attempts = int(attempts)
	return db, p.err
}

func (db *duckDB) open(ctx context.Context) (link, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for attempt := 1; db.connector == nil; attempt++ {
		err := explainLock(db.start(ctx))
		if err == nil {
			break
		}
		if attempt >= db.attempts || !errors.Is(err, ErrLocked) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Second << (attempt - 1)):
		}
	}
	session, err := connectDuckDB(ctx, db.connector)
	if err != nil {
		return nil, err
	}
	if _, err := session.run(ctx, slices.Concat(db.use, db.settings), false); err != nil {
		session.Close()
		return nil, fmt.Errorf("the settings of the target %s in profiles.yml: %w", db.Output.Name, err)
	}
	return session, nil
}

func (db *duckDB) start(ctx context.Context) error {
	file, config, prepare := db.file, maps.Clone(db.config), db.prepare
	db.use = nil
	switch {
	// The driver reads a path as a URL, so one with a URL's punctuation is attached instead.
	case db.ReadOnly && isMissing(file), strings.ContainsAny(file, "?#%"):
		name := duckDBDialect.QuoteName(databaseName(file))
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

func (db *duckDB) setUp(ctx context.Context, connector *duckdb.Connector, statements []string) error {
	session, err := connectDuckDB(ctx, connector)
	if err != nil {
		return err
	}
	defer session.Close()
	for _, extension := range db.extensions {
		name, from := duckDBValue(extension), ""
		if entry := dictOf(extension); entry != nil {
			name, from = duckDBValue(entry["name"]), " from "+textOf(entry["repo"])
		}
		// One that is built in or installed needs no download.
		if _, missing := session.run(ctx, []string{"load " + name}, false); missing != nil {
			if _, err := session.run(ctx, []string{"install " + name + from, "load " + name}, false); err != nil {
				return err
			}
		}
	}
	if _, err = session.run(ctx, statements, false); err != nil {
		// DuckDB goes on to quote the statement, and may cut a secret so that masking misses it.
		reason, _, _ := strings.Cut(err.Error(), "\n\nLINE ")
		return errors.New(reason)
	}
	return nil
}

// Release keeps a database that is only in memory, since its tables would be lost.
func (db *duckDB) Release() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	connector := db.connector
	if connector == nil || db.file == "" && len(db.prepare) == 0 {
		return nil
	}
	db.connector = nil
	return connector.Close()
}

type duckDBSession struct{ conn *duckdb.Conn }

func connectDuckDB(ctx context.Context, connector *duckdb.Connector) (*duckDBSession, error) {
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &duckDBSession{conn.(*duckdb.Conn)}, nil
}

func (s *duckDBSession) run(ctx context.Context, statements []string, fetch bool) (rows [][]string, err error) {
	for i, statement := range statements {
		if fetch && i == len(statements)-1 {
			rows, err = s.query(ctx, statement)
		} else {
			_, err = s.conn.ExecContext(ctx, statement, nil)
		}
		if err != nil && !isBlank(duckDBDialect, statement) { // the driver refuses a script with no statement
			return nil, err
		}
	}
	return rows, nil
}

func (s *duckDBSession) query(ctx context.Context, query string) ([][]string, error) {
	result, err := s.conn.QueryContext(ctx, query, nil)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var rows [][]string
	values := make([]driver.Value, len(result.Columns()))
	for err = result.Next(values); err == nil; err = result.Next(values) {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = duckDBText(value, result.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i))
		}
		rows = append(rows, row)
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return rows, nil
}

// timeLayouts follow PostgreSQL's text.
var timeLayouts = map[string]string{"DATE": time.DateOnly, "TIME": "15:04:05.999999", "TIMESTAMPTZ": "2006-01-02 15:04:05.999999-07"}

func duckDBText(value driver.Value, typeName string) string {
	switch value := value.(type) {
	case time.Time:
		return value.UTC().Format(cmp.Or(timeLayouts[typeName], "2006-01-02 15:04:05.999999"))
	case duckdb.Decimal:
		return plainNumber(value.String())
	}
	return textOf(value)
}

func (s *duckDBSession) describe(ctx context.Context, relation render.Relation) (*manifest.Table, error) {
	return describeWith(ctx, s, duckDBColumns(relation))
}

func (s *duckDBSession) Close() { _ = s.conn.Close() } // it fails only when closed already
