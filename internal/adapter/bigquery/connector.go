package bigquery

import (
	_ "embed"

	"github.com/dbtpart/dbtpart/internal/conn"
)

//go:embed bridge.sql
var bridgeMacros string

// Connector reaches BigQuery through dbt.
var Connector = &conn.Connector{
	Spec: Spec,
	Bridge: conn.Bridge{
		StopsAbruptly: true,
		Macros:        bridgeMacros,
	},
}
