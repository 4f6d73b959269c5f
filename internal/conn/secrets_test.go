package conn_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adaptertest"
)

func TestRedact(t *testing.T) {
	t.Setenv("DBT_ENV_SECRET_HOST", "hidden.example")
	t.Setenv("SHOP_TOKEN", "t0ken-of-the-shop")
	t.Setenv("PGPASSWORD", "from-libpq")
	o := adaptertest.NewTarget(t, adaptertest.Settings{
		"type": "duckdb", "user": "alice", "pass": "x", "token": "{{ env_var('SHOP_TOKEN') }}", "password": "{{ env_var('UNSET_HERE') }}",
		"private_key_passphrase": 123456, "keyfile_json": adaptertest.Settings{"private_key": "line one\nline two"},
		"secrets": []any{adaptertest.Settings{"type": "s3", "secret": "t0ken-of-the-shop-and-more"}},
		"attach":  []any{adaptertest.Settings{"path": "postgresql://bob:in-a-url@db/shop"}, adaptertest.Settings{"path": "dbname=shop password=in-a-dsn user=bob"}},
	})
	for text, want := range map[string]string{
		"alice at hidden.example":             "alice at *****",
		"syntax error near 'x' in example":    "syntax error near '*****' in example",
		"Bearert0ken-of-the-shop, from-libpq": "Bearer*****, *****",
		"t0ken-of-the-shop-and-more":          "*****",
		"123456 line one\nline two":           "***** *****",
		"bob:in-a-url@db in-a-dsn":            "bob:*****@db *****",
	} {
		err := o.Secrets().Report(t.Context(), fmt.Errorf("%s%.0w", text, io.EOF))
		if err.Error() != want || !errors.Is(err, io.EOF) || errors.Unwrap(err) != nil {
			t.Errorf("got %q, want %q, as an error of its cause that does not unwrap", err, want)
		}
	}
}

func TestAPasswordThatIsAlsoAPublicName(t *testing.T) {
	t.Setenv("PGPASSWORD", "postgres")
	o := adaptertest.NewTarget(t, adaptertest.Settings{"type": "postgres", "user": "loader", "pass": "loader", "dbname": "shop"})
	for text, want := range map[string]string{
		"user=loader database=postgres: see dbt-postgres": "user=loader database=postgres: see dbt-postgres",
		"user=loader password=loader":                     "user=loader password=*****",
		"postgres://postgres:postgres@db":                 "postgres://postgres:*****@db",
		`{"password": "postgres"}`:                        `{"password": "*****"}`,
	} {
		if got := o.Secrets().Mask(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
