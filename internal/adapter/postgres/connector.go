package postgres

import (
	_ "embed"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

//go:embed bridge.sql
var bridgeMacros string

// Connector reaches PostgreSQL directly, or through dbt.
var Connector = &conn.Connector{
	Spec:   Spec,
	Direct: newDriver,
	Bridge: conn.Bridge{
		// psycopg2 does not notice this end of the transaction that it began, and so begins no other.
		Autocommit:    []string{"commit", watchClient},
		Hello:         "select pg_backend_pid(), now() = statement_timestamp()",
		Cancel:        "select pg_cancel_backend(%s)",
		StopsAbruptly: true,
		Macros:        bridgeMacros,
	},
	Columns:         columnsQuery,
	Join:            joinStatements,
	SecretVariables: []string{"PGPASSWORD", "PGSSLPASSWORD"},
	Lock:            lock,
}

// columnsQuery spells types as information_schema does, which is where dbt reads them. That view itself is slow to plan.
func columnsQuery(relation warehouse.Relation) string {
	return `select c.relkind in ('v', 'm'), a.attname,
  case when base.typelem <> 0 and base.typlen = -1 then 'ARRAY'
    when base.typnamespace <> cast('pg_catalog' as regnamespace) then 'USER-DEFINED'
    when base.typname in ('bpchar', 'varchar', 'bit', 'varbit', 'numeric') and greatest(a.atttypmod, t.typtypmod) >= 0
      then pg_catalog.format_type(base.oid, greatest(a.atttypmod, t.typtypmod))
    else pg_catalog.format_type(base.oid, null) end
from pg_catalog.pg_class c
left join pg_catalog.pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
left join pg_catalog.pg_type t on t.oid = a.atttypid
left join pg_catalog.pg_type base on base.oid = case t.typtype when 'd' then t.typbasetype else t.oid end
where c.relkind in ('r', 'p', 'f', 'v', 'm') and c.oid = pg_catalog.to_regclass(` + Spec.QuoteString(Spec.SQL(relation)) + `)
order by a.attnum`
}
