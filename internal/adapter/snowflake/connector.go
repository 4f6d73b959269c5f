package snowflake

import (
	_ "embed"

	"github.com/dbtpart/dbtpart/internal/conn"
)

//go:embed bridge.sql
var bridgeMacros string

// Connector reaches Snowflake through dbt.
var Connector = &conn.Connector{
	Spec: Spec,
	Bridge: conn.Bridge{
		Hello:             "select current_session()",
		Cancel:            "select system$cancel_all_queries(%s)",
		ReusesConnections: true,
		Macros:            bridgeMacros,
	},
}
