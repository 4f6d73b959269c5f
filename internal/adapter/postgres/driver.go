package postgres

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

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// watchClient makes the server end the query of a client that was killed. Servers before
// version 14, and those on Windows, do not have the setting.
const watchClient = `do $$ begin perform pg_catalog.set_config('client_connection_check_interval', '500', false);
exception when others then null; end $$`

type driver struct {
	config       *pgconn.Config
	target, role string
	retries      int
}

func newDriver(o conn.Target) (conn.Driver, error) {
	p := o.Settings()
	settings := libpqSettings(o.Project, p)
	db := &driver{target: o.Output.Name, role: p.Text("role"), retries: p.Count("retries", 1)}
	dialer := &net.Dialer{KeepAlive: time.Duration(p.Count("keepalives_idle", 0)) * time.Second}
	password := p.Text("password")
	if p.Err != nil {
		return nil, p.Err
	}
	var err error
	if db.config, err = pgconn.ParseConfig(settings); err != nil {
		_, reason, _ := strings.Cut(err.Error(), "`: ") // what precedes it repeats the settings
		return nil, fmt.Errorf("%s: the target %s: %s", o.Output.Profile.Path, o.Output.Name, cmp.Or(reason, err.Error()))
	}
	db.config.Password = cmp.Or(password, db.config.Password)
	dialer.Timeout = db.config.ConnectTimeout
	db.config.DialFunc = dialer.DialContext
	db.config.BuildContextWatcherHandler = func(pg *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: pg, DeadlineDelay: conn.CancelGrace}
	}
	return db, nil
}

// libpqSettings returns what dbt-postgres gives libpq, but for the password. What is left out
// comes from the PG variables, the service file and .pgpass.
func libpqSettings(project *manifest.Project, p *conn.Settings) string {
	var settings []string
	escape := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	add := func(key, value string) {
		if value != "" {
			settings = append(settings, key+"='"+escape.Replace(value)+"'")
		}
	}
	for _, key := range []string{"host", "port", "user", "sslmode"} {
		add(key, p.Text(key))
	}
	for _, key := range []string{"sslcert", "sslkey", "sslrootcert"} {
		if file := p.Text(key); file == "" || key == "sslrootcert" && file == "system" {
			add(key, file)
		} else {
			add(key, conn.InProject(project, file))
		}
	}
	add("dbname", p.Text("database"))
	add("connect_timeout", strconv.Itoa(p.Count("connect_timeout", 10)))
	add("application_name", cmp.Or(p.Text("application_name"), os.Getenv("PGAPPNAME"), "dbtpart"))
	add("client_encoding", "UTF8")
	if path := p.Text("search_path"); path != "" {
		add("options", "-c search_path="+strings.ReplaceAll(path, " ", `\ `))
	}
	return strings.Join(settings, " ")
}

func (db *driver) Release() error { return nil }

func (db *driver) Open(ctx context.Context) (conn.Link, error) {
	pg, err := pgconn.ConnectConfig(ctx, db.config)
	for attempt := 0; err != nil && attempt < db.retries && !isRefusedLogin(err); attempt++ {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Duration(attempt*attempt) * time.Second):
		}
		pg, err = pgconn.ConnectConfig(ctx, db.config)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\ncheck the target %s in profiles.yml; if `dbt debug` can connect with it, use --via dbt", err, db.target)
	}
	session := &link{pg}
	setup := watchClient
	if db.role != "" {
		setup += "; set role " + db.role // SQL to dbt too, so that quotes in the profile keep its case
	}
	if err := session.send(ctx, setup, nil); err != nil {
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

type link struct{ pg *pgconn.PgConn }

func (s *link) Run(ctx context.Context, statements []string, each func(conn.Row)) error {
	state := conn.InTransaction
	if s.pg.TxStatus() == 'I' {
		state = conn.OutsideTransaction
	}
	messages := joinStatements(statements, &state)
	for i, message := range messages {
		var rows func(conn.Row)
		if i == len(messages)-1 {
			rows = each
		}
		if err := s.send(ctx, message, rows); err != nil {
			return err
		}
	}
	return nil
}

// send gives each, which may be nil, the rows of a message's last statement.
func (s *link) send(ctx context.Context, message string, each func(conn.Row)) error {
	if strings.Contains(message, "\x00") {
		return errors.New("the SQL holds a NUL character, which PostgreSQL does not accept")
	}
	// Among several results, the last is known only once it has ended.
	var kept []conn.Row
	deliver := each
	if strings.Contains(message, ";") {
		deliver = func(row conn.Row) { kept = append(kept, row) }
	}
	results := s.pg.Exec(ctx, message)
	for each != nil && results.NextResult() {
		kept = nil
		result := results.ResultReader()
		for result.NextRow() {
			row := make(conn.Row, len(result.Values()))
			for i, value := range result.Values() {
				row[i] = conn.Value{Text: textOf(result.FieldDescriptions()[i].DataTypeOID, value), Null: value == nil}
			}
			deliver(row)
		}
		_, _ = result.Close() // results.Close has the error too
	}
	err := results.Close()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return errors.New(failure.Message + labelled("DETAIL", failure.Detail) + labelled("HINT", failure.Hint))
	}
	if err != nil {
		return fmt.Errorf("the connection to PostgreSQL was lost: %w", err)
	}
	for _, row := range kept {
		each(row)
	}
	return nil
}

func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return "\n" + label + ": " + text
}

func textOf(oid uint32, value []byte) string {
	switch {
	case value == nil:
	case oid == pgtype.BoolOID:
		return strconv.FormatBool(string(value) == "t")
	case oid == pgtype.NumericOID, oid == pgtype.Float4OID, oid == pgtype.Float8OID:
		return conn.PlainNumber(string(value))
	}
	return string(value)
}

func (s *link) Describe(ctx context.Context, relation warehouse.Relation) (*warehouse.Table, error) {
	return conn.DescribeWith(ctx, s, columnsQuery(relation))
}

// Close waits for the server to hang up, so that the session's locks are free when it returns.
func (s *link) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), conn.CancelGrace)
	defer cancel()
	hijacked, err := s.pg.Hijack()
	if err != nil {
		_ = s.pg.Close(ctx) // it is broken or closed already
		return
	}
	defer hijacked.Conn.Close()
	_ = hijacked.Conn.SetDeadline(time.Now().Add(conn.CancelGrace))
	hijacked.Frontend.Send(&pgproto3.Terminate{})
	if hijacked.Frontend.Flush() == nil {
		_, _ = io.Copy(io.Discard, hijacked.Conn)
	}
}
