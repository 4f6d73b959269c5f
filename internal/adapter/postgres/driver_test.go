package postgres_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/adapter/postgres"
	"github.com/dbtpart/dbtpart/internal/adaptertest"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

func TestPostgresProfile(t *testing.T) {
	passfile := filepath.Join(t.TempDir(), "pgpass")
	adaptertest.WriteFile(t, passfile, "db.example:6543:my shop:o'neil:from-the-file\n")
	for name, value := range map[string]string{"PGPASSFILE": passfile, "PGPASSWORD": "", "PGPORT": "6543", "PGSSLMODE": "disable", "PGAPPNAME": "", "DBT_ENV_SECRET_PW": `a 'b' \c`} {
		t.Setenv(name, value)
	}
	read := func(more adaptertest.Settings) (*postgres.Login, error) {
		output := adaptertest.Settings{"type": "postgres", "host": "db.example", "user": "o'neil", "dbname": "my shop"}
		maps.Copy(output, more)
		c, err := adaptertest.NewConnection(adaptertest.NewTarget(t, output))
		if err != nil {
			return nil, err
		}
		return postgres.LoginOf(c.Driver), nil
	}

	db := adaptertest.Must(read(nil))
	if c := db.Config; c.Host != "db.example" || c.Port != 6543 || c.User != "o'neil" || c.Database != "my shop" || c.Password != "from-the-file" ||
		c.TLSConfig != nil || c.ConnectTimeout != 10*time.Second || c.RuntimeParams["application_name"] != "dbtpart" || db.Retries != 1 {
		t.Errorf("defaults: %+v", c)
	}
	db = adaptertest.Must(read(adaptertest.Settings{"pass": "{{ env_var('DBT_ENV_SECRET_PW') }}", "port": 1, "sslmode": "verify-full", "connect_timeout": 3, "retries": 4}))
	if c := db.Config; c.Password != `a 'b' \c` || c.Port != 1 || c.TLSConfig.ServerName != "db.example" || c.TLSConfig.InsecureSkipVerify ||
		len(c.Fallbacks) > 0 || c.ConnectTimeout != 3*time.Second || db.Retries != 4 {
		t.Errorf("settings: %+v", c)
	}
	for want, more := range map[string]adaptertest.Settings{
		"the environment variable UNSET_HERE is not set":   {"password": "{{ env_var('UNSET_HERE') }}"},
		"retries of the target dev must be a whole number": {"retries": "often"},
		"the target dev: invalid port":                     {"port": "high"},
		"sslmode is invalid":                               {"sslmode": "maybe"},
		string(filepath.Separator) + "root.crt":            {"sslmode": "verify-ca", "sslrootcert": "root.crt"},
	} {
		_, err := read(more)
		adaptertest.WantError(t, err, "profiles.yml", want)
	}
}

func TestPostgresLogin(t *testing.T) {
	for _, route := range []string{"direct", "via dbt"} {
		t.Run(route, func(t *testing.T) {
			db := testdb.Postgres(t)
			open := func(more adaptertest.Settings) *adaptertest.Connection {
				output := adaptertest.PostgresOutput(db)
				maps.Copy(output, more)
				if route == "direct" {
					return adaptertest.Connect(t, adaptertest.NewTarget(t, output))
				}
				return adaptertest.Connect(t, adaptertest.ViaDbt(t, adaptertest.NewTarget(t, output)))
			}
			s := adaptertest.Session(t, open(adaptertest.Settings{"role": "pg_monitor", "search_path": "a, b", "application_name": "night shift"}))
			adaptertest.WantRows(t, s, "pg_monitor|a, b|night shift", "begin", "rollback",
				"select current_user, current_setting('search_path'), current_setting('application_name')")

			_, err := open(adaptertest.Settings{"role": "nobody_at_all"}).Open(t.Context())
			adaptertest.WantError(t, err, "nobody_at_all")
			_, err = open(adaptertest.Settings{"dbname": "hunter22", "pass": "hunter22"}).Open(t.Context())
			if err == nil || strings.Contains(err.Error(), "hunter22") {
				t.Errorf("got %v, want an error without the password", err)
			}
		})
	}
}

func TestPostgresLocksEndWithTheSession(t *testing.T) {
	c := adaptertest.Connect(t, adaptertest.NewTarget(t, adaptertest.PostgresOutput(testdb.Postgres(t))))
	watcher := adaptertest.Session(t, c)
	for range 20 {
		s := adaptertest.Session(t, c)
		adaptertest.Check(t, s.Exec(t.Context(), "create temp table t (n int)", "select pg_advisory_lock(1)"))
		s.Close()
		adaptertest.WantRows(t, watcher, "true|true", "select pg_try_advisory_lock(1), pg_advisory_unlock(1)")
	}
}

func TestPostgresDroppedConnection(t *testing.T) {
	c := adaptertest.Connect(t, adaptertest.NewTarget(t, adaptertest.PostgresOutput(testdb.Postgres(t))))
	s := adaptertest.Session(t, c)
	adaptertest.WantError(t, s.Exec(t.Context(), "select pg_terminate_backend(pg_backend_pid())", "select pg_sleep(60)"), "terminating connection")
	adaptertest.WantError(t, s.Exec(t.Context(), "select 1"), "was lost")
	adaptertest.WantRows(t, adaptertest.Session(t, c), "1", "select 1")
}

func TestPostgresTypesAreSpelledAsInformationSchemaDoes(t *testing.T) {
	db := testdb.Postgres(t)
	db.MustExec(`create domain code as varchar(3); create type mood as enum ('calm');
		create table kinds (a int, b text, c varchar, d char(2), e numeric, f numeric(7), g timestamp(3), h timestamptz, i date, j int[],
			k code, l mood, m jsonb, n bit(4), o interval, p name, q float8)`)
	table, err := adaptertest.Session(t, adaptertest.Connect(t, adaptertest.NewTarget(t, adaptertest.PostgresOutput(db)))).Describe(t.Context(), warehouse.Relation{Path: [3]string{"", "public", "kinds"}})
	adaptertest.Check(t, err)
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
