package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// cancelGrace is how long a warehouse has to answer a cancel request, or a goodbye.
const cancelGrace = 5 * time.Second

// watchClient makes the server end the query of a client that was killed. Servers before
// version 14, and those on Windows, do not have the setting.
const watchClient = `do $$ begin perform pg_catalog.set_config('client_connection_check_interval', '500', false);
exception when others then null; end $$`

type postgres struct {
	config       *pgconn.Config
	target, role string
	retries      int
}

func newPostgres(o Options) (warehouse, error) {
	p := &profile{output: o.Output}
	settings := postgresSettings(o.Project, p)
	db := &postgres{target: o.Output.Name, role: p.text("role"), retries: p.count("retries", 1)}
	dialer := &net.Dialer{KeepAlive: time.Duration(p.count("keepalives_idle", 0)) * time.Second}
	password := p.text("password")
	if p.err != nil {
		return nil, p.err
	}
	var err error
	if db.config, err = pgconn.ParseConfig(settings); err != nil {
		_, reason, _ := strings.Cut(err.Error(), "`: ") // what precedes it repeats the settings
		return nil, fmt.Errorf("%s: the target %s: %s", o.Output.Profile.Path, o.Output.Name, cmp.Or(reason, err.Error()))
	}
	db.config.Password = cmp.Or(password, db.config.Password)
	dialer.Timeout = db.config.ConnectTimeout
	db.config.DialFunc = dialer.DialContext
	db.config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: cancelGrace}
	}
	return db, nil
}

// postgresSettings returns what dbt-postgres gives libpq, but for the password. What is left out
// comes from the PG variables, the service file and .pgpass.
func postgresSettings(project *manifest.Project, p *profile) string {
	var settings []string
	escape := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	add := func(key, value string) {
		if value != "" {
			settings = append(settings, key+"='"+escape.Replace(value)+"'")
		}
	}
	for _, key := range []string{"host", "port", "user", "sslmode"} {
		add(key, p.text(key))
	}
	for _, key := range []string{"sslcert", "sslkey", "sslrootcert"} {
		if file := p.text(key); file == "" || key == "sslrootcert" && file == "system" {
			add(key, file)
		} else {
			add(key, inProject(project, file))
		}
	}
	add("dbname", p.text("database"))
	add("connect_timeout", strconv.Itoa(p.count("connect_timeout", 10)))
	add("application_name", cmp.Or(p.text("application_name"), os.Getenv("PGAPPNAME"), "dbtpart"))
	add("client_encoding", "UTF8")
	if path := p.text("search_path"); path != "" {
		add("options", "-c search_path="+strings.ReplaceAll(path, " ", `\ `))
	}
	return strings.Join(settings, " ")
}

func (db *postgres) Release() error { return nil }

func (db *postgres) open(ctx context.Context) (link, error) {
	conn, err := pgconn.ConnectConfig(ctx, db.config)
	for attempt := 0; err != nil && attempt < db.retries && !isRefusedLogin(err); attempt++ {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Duration(attempt*attempt) * time.Second):
		}
		conn, err = pgconn.ConnectConfig(ctx, db.config)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\ncheck the target %s in profiles.yml; if `dbt debug` can connect with it, use --via dbt", err, db.target)
	}
	session := &postgresSession{conn}
	setup := watchClient
	if db.role != "" {
		setup += "; set role " + db.role // SQL to dbt too, so that quotes in the profile keep its case
	}
	if _, err := session.send(ctx, setup, false); err != nil {
		session.Close()
		return nil, fmt.Errorf("%w; check the role of the target %s in profiles.yml", err, db.target)
	}
	return session, nil
}

// isRefusedLogin reports a wrong user or password, which another attempt cannot mend.
func isRefusedLogin(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && strings.HasPrefix(failure.Code, "28")
}

type postgresSession struct{ conn *pgconn.PgConn }

func (s *postgresSession) run(ctx context.Context, statements []string, fetch bool) (rows [][]string, err error) {
	state := inside
	if s.conn.TxStatus() == 'I' {
		state = outside
	}
	for _, message := range batchPostgres(statements, &state) {
		if rows, err = s.send(ctx, message, fetch); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func (s *postgresSession) send(ctx context.Context, message string, fetch bool) ([][]string, error) {
	if strings.Contains(message, "\x00") {
		return nil, errors.New("the SQL holds a NUL character, which PostgreSQL does not accept")
	}
	var rows [][]string
	results := s.conn.Exec(ctx, message)
	for fetch && results.NextResult() {
		rows = nil
		result := results.ResultReader()
		for result.NextRow() {
			row := make([]string, len(result.Values()))
			for i, value := range result.Values() {
				row[i] = postgresText(result.FieldDescriptions()[i].DataTypeOID, value)
			}
			rows = append(rows, row)
		}
		_, _ = result.Close() // results.Close has the error too
	}
	err := results.Close()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, errors.New(failure.Message + labelled("DETAIL", failure.Detail) + labelled("HINT", failure.Hint))
	}
	if err != nil {
		return nil, fmt.Errorf("the connection to PostgreSQL was lost: %w", err)
	}
	return rows, nil
}

func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return "\n" + label + ": " + text
}

func postgresText(oid uint32, value []byte) string {
	switch {
	case value == nil:
	case oid == pgtype.BoolOID:
		return strconv.FormatBool(string(value) == "t")
	case oid == pgtype.NumericOID, oid == pgtype.Float4OID, oid == pgtype.Float8OID:
		return plainNumber(string(value))
	}
	return string(value)
}

// plainNumber writes a number without an exponent, and without zeros at the end of its fraction.
func plainNumber(text string) string {
	if strings.ContainsAny(text, "eE") {
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return textOf(number)
		}
	} else if strings.Contains(text, ".") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

func (s *postgresSession) describe(ctx context.Context, relation render.Relation) (*manifest.Table, error) {
	return describeWith(ctx, s, postgresColumns(relation))
}

// Close waits for the server to hang up, so that the session's locks are free when it returns.
func (s *postgresSession) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), cancelGrace)
	defer cancel()
	hijacked, err := s.conn.Hijack()
	if err != nil {
		_ = s.conn.Close(ctx) // it is broken or closed already
		return
	}
	defer hijacked.Conn.Close()
	_ = hijacked.Conn.SetDeadline(time.Now().Add(cancelGrace))
	hijacked.Frontend.Send(&pgproto3.Terminate{})
	if hijacked.Frontend.Flush() == nil {
		_, _ = io.Copy(io.Discard, hijacked.Conn)
	}
}
