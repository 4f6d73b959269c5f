package conn

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestRedact(t *testing.T) {
	t.Setenv("DBT_ENV_SECRET_HOST", "hidden.example")
	t.Setenv("SHOP_TOKEN", "t0ken-of-the-shop")
	t.Setenv("PGPASSWORD", "from-libpq")
	o := target(t, settings{
		"type": "duckdb", "user": "alice", "pass": "x", "token": "{{ env_var('SHOP_TOKEN') }}", "password": "{{ env_var('UNSET_HERE') }}",
		"private_key_passphrase": 123456, "keyfile_json": settings{"private_key": "line one\nline two"},
		"secrets": []any{settings{"type": "s3", "secret": "t0ken-of-the-shop-and-more"}},
		"attach":  []any{settings{"path": "postgresql://bob:in-a-url@db/shop"}, settings{"path": "dbname=shop password=in-a-dsn user=bob"}},
	})
	for text, want := range map[string]string{
		"alice at hidden.example":             "alice at *****",
		"syntax error near 'x' in example":    "syntax error near '*****' in example",
		"Bearert0ken-of-the-shop, from-libpq": "Bearer*****, *****",
		"t0ken-of-the-shop-and-more":          "*****",
		"123456 line one\nline two":           "***** *****",
		"bob:in-a-url@db in-a-dsn":            "bob:*****@db *****",
	} {
		err := secretsOf(o.Output).redact(fmt.Errorf("%s%.0w", text, ErrLocked))
		if err.Error() != want || !errors.Is(err, ErrLocked) || errors.Unwrap(err) != nil {
			t.Errorf("got %q, want %q, as an ErrLocked that does not unwrap", err, want)
		}
	}
}

func TestAPasswordThatIsAlsoAPublicName(t *testing.T) {
	t.Setenv("PGPASSWORD", "postgres")
	o := target(t, settings{"type": "postgres", "user": "loader", "pass": "loader", "dbname": "shop"})
	for text, want := range map[string]string{
		"user=loader database=postgres: see dbt-postgres": "user=loader database=postgres: see dbt-postgres",
		"user=loader password=loader":                     "user=loader password=*****",
		"postgres://postgres:postgres@db":                 "postgres://postgres:*****@db",
		`{"password": "postgres"}`:                        `{"password": "*****"}`,
	} {
		if got := secretsOf(o.Output).mask(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// The warehouse repeats a secret in an error, and holds a value that happens to be one.
func TestSecretsOnEveryRoute(t *testing.T) {
	t.Setenv("DBT_ENV_SECRET_WORD", "analytics")
	for _, route := range routes {
		t.Run(route.name, func(t *testing.T) {
			s := session(t, connect(t, route.options(t)))
			wantRows(t, s, "model.analytics.orders", "select 'model.analytics.orders'")
			err := s.Exec(t.Context(), "select cast('analytics' as int)")
			wantError(t, err, "*****")
			if strings.Contains(err.Error(), "analytics") {
				t.Error(err)
			}
		})
	}
}
