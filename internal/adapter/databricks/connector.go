package databricks

import "github.com/dbtpart/dbtpart/internal/conn"

// Connector reaches Databricks through dbt, whose defaults all serve.
var Connector = &conn.Connector{Spec: Spec}
