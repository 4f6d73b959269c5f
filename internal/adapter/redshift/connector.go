package redshift

import (
	_ "embed"

	"github.com/dbtpart/dbtpart/internal/conn"
)

//go:embed bridge.sql
var bridgeMacros string

// Connector reaches Redshift through dbt.
var Connector = &conn.Connector{
	Spec: Spec,
	Bridge: conn.Bridge{
		Hello:         "select pg_backend_pid()",
		Cancel:        "select pg_cancel_backend(%s)",
		CommitsEach:   func(target conn.Target) bool { return target.Settings().Value("autocommit") == false },
		StopsAbruptly: true,
		Macros:        bridgeMacros,
	},
}
