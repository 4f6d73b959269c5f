package postgres

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

func TestPostgresProfile(t *testing.T) {
	passfile := filepath.Join(t.TempDir(), "pgpass")
	write(t, passfile, "db.example:6543:my shop:o'neil:from-the-file\n")
	for name, value := range map[string]string{"PGPASSFILE": passfile, "PGPASSWORD": "", "PGPORT": "6543", "PGSSLMODE": "disable", "PGAPPNAME": "", "DBT_ENV_SECRET_PW": `a 'b' \c`} {
		t.Setenv(name, value)
	}
	read := func(more settings) (*postgres, error) {
		output := settings{"type": "postgres", "host": "db.example", "user": "o'neil", "dbname": "my shop"}
		maps.Copy(output, more)
		c, err := New(target(t, output))
		if err != nil {
			return nil, err
		}
		return c.(guardedConnection).inner.(*postgres), nil
	}

	db := must(read(nil))
	if c := db.config; c.Host != "db.example" || c.Port != 6543 || c.User != "o'neil" || c.Database != "my shop" || c.Password != "from-the-file" ||
		c.TLSConfig != nil || c.ConnectTimeout != 10*time.Second || c.RuntimeParams["application_name"] != "dbtpart" || db.retries != 1 {
		t.Errorf("defaults: %+v", c)
	}
	db = must(read(settings{"pass": "{{ env_var('DBT_ENV_SECRET_PW') }}", "port": 1, "sslmode": "verify-full", "connect_timeout": 3, "retries": 4}))
	if c := db.config; c.Password != `a 'b' \c` || c.Port != 1 || c.TLSConfig.ServerName != "db.example" || c.TLSConfig.InsecureSkipVerify ||
		len(c.Fallbacks) > 0 || c.ConnectTimeout != 3*time.Second || db.retries != 4 {
		t.Errorf("settings: %+v", c)
	}
	for want, more := range map[string]settings{
		"the environment variable UNSET_HERE is not set":   {"password": "{{ env_var('UNSET_HERE') }}"},
		"retries of the target dev must be a whole number": {"retries": "often"},
		"the target dev: invalid port":                     {"port": "high"},
		"sslmode is invalid":                               {"sslmode": "maybe"},
		string(filepath.Separator) + "root.crt":            {"sslmode": "verify-ca", "sslrootcert": "root.crt"},
	} {
		_, err := read(more)
		wantError(t, err, "profiles.yml", want)
	}
}

func TestPostgresLogin(t *testing.T) {
	for _, route := range []string{"direct", "via dbt"} {
		t.Run(route, func(t *testing.T) {
			db := testdb.Postgres(t)
			open := func(more settings) Connection {
				output := postgresOutput(db)
				maps.Copy(output, more)
				if route == "direct" {
					return connect(t, target(t, output))
				}
				return connect(t, viaDbt(t, target(t, output)))
			}
			s := session(t, open(settings{"role": "pg_monitor", "search_path": "a, b", "application_name": "night shift"}))
			wantRows(t, s, "pg_monitor|a, b|night shift", "begin", "rollback",
				"select current_user, current_setting('search_path'), current_setting('application_name')")

			_, err := open(settings{"role": "nobody_at_all"}).Session(t.Context())
			wantError(t, err, "nobody_at_all")
			_, err = open(settings{"dbname": "hunter22", "pass": "hunter22"}).Session(t.Context())
			if err == nil || strings.Contains(err.Error(), "hunter22") {
				t.Errorf("got %v, want an error without the password", err)
			}
		})
	}
}

func TestPostgresLocksEndWithTheSession(t *testing.T) {
	c := connect(t, target(t, postgresOutput(testdb.Postgres(t))))
	watcher := session(t, c)
	for range 20 {
		s := session(t, c)
		check(t, s.Exec(t.Context(), "create temp table t (n int)", "select pg_advisory_lock(1)"))
		s.Close()
		wantRows(t, watcher, "true|true", "select pg_try_advisory_lock(1), pg_advisory_unlock(1)")
	}
}

func TestPostgresDroppedConnection(t *testing.T) {
	c := connect(t, target(t, postgresOutput(testdb.Postgres(t))))
	s := session(t, c)
	wantError(t, s.Exec(t.Context(), "select pg_terminate_backend(pg_backend_pid())", "select pg_sleep(60)"), "terminating connection")
	wantError(t, s.Exec(t.Context(), "select 1"), "was lost")
	wantRows(t, session(t, c), "1", "select 1")
}

func TestPostgresTypesAreSpelledAsInformationSchemaDoes(t *testing.T) {
	db := testdb.Postgres(t)
	db.MustExec(`create domain code as varchar(3); create type mood as enum ('calm');
		create table kinds (a int, b text, c varchar, d char(2), e numeric, f numeric(7), g timestamp(3), h timestamptz, i date, j int[],
			k code, l mood, m jsonb, n bit(4), o interval, p name, q float8)`)
	table, err := session(t, connect(t, target(t, postgresOutput(db)))).Describe(t.Context(), warehouse.Relation{Schema: "public", Identifier: "kinds"})
	check(t, err)
	var got []string
	for _, column := range table.Columns {
		got = append(got, column.Type)
	}
	want := db.Rows(`select data_type || coalesce('(' || character_maximum_length || ')',
		case when data_type = 'numeric' then '(' || numeric_precision || ',' || numeric_scale || ')' end, '')
		from information_schema.columns where table_name = 'kinds' order by ordinal_position`)
	if !slices.Equal(got, want) {
		t.Errorf(" got %q\nwant %q", got, want)
	}
}
