package dbtcontext

import (
	"maps"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/manifest"
)

// flavour is how one adapter's Python classes differ from the base ones.
type flavour struct {
	name       string // as it starts the class names
	quote      string
	unquoted   bool // relations are not quoted by default
	lowerCase  bool // relations render in lower case
	aliasesSub bool // a filtered relation gets an alias
	// column and bound wrap the two sides of an event-time comparison.
	column, bound [2]string
	now           string
	typeLabels    map[string]string
	targetKeys    []string // every key that target has
}

const commonTargetKeys = "name target_name profile_name threads database schema "

var flavours = map[string]flavour{
	"postgres": {
		name: "Postgres", quote: `"`, aliasesSub: true, now: "now()",
		targetKeys: strings.Fields(commonTargetKeys + `dbname host port user connect_timeout role search_path keepalives_idle
			sslmode sslcert sslkey sslrootcert application_name autocommit retries`),
	},
	"duckdb": {
		name: "DuckDB", quote: `"`, now: "now()",
		targetKeys: strings.Fields(commonTargetKeys + `path config_options extensions settings external_root
			use_credential_provider attach filesystems remote plugins disable_transactions`),
	},
	"redshift": {
		name: "Redshift", quote: `"`, now: "getdate()",
		targetKeys: strings.Fields(commonTargetKeys + `dbname host user port method cluster_id iam_profile sslmode region autocreate
			db_groups ra3_node datasharing connect_timeout role retries retry_all autocommit access_key_id is_serverless
			serverless_work_group serverless_acct_id tcp_keepalive tcp_keepalive_idle tcp_keepalive_interval tcp_keepalive_count query_group`),
	},
	"snowflake": {
		name: "Snowflake", quote: `"`, unquoted: true, now: "CURRENT_TIMESTAMP()", bound: [2]string{"to_timestamp_tz(", ")"},
		targetKeys: strings.Fields(commonTargetKeys + `account user warehouse role authenticator oauth_client_id query_tag
			client_session_keep_alive host port proxy_host proxy_port protocol connect_retries connect_timeout retry_on_database_errors
			retry_all insecure_mode reuse_connections s3_stage_vpce_dns_name platform_detection_timeout_seconds`),
	},
	"bigquery": {
		name: "BigQuery", quote: "`", now: "CURRENT_TIMESTAMP()", column: [2]string{"cast(", " as timestamp)"},
		typeLabels: map[string]string{"TEXT": "STRING", "FLOAT": "FLOAT64", "INTEGER": "INT64"},
		targetKeys: strings.Fields(commonTargetKeys + `project dataset method execution_project location priority maximum_bytes_billed
			impersonate_service_account job_retry_deadline_seconds job_retries retries job_creation_timeout_seconds job_execution_timeout_seconds
			job_link_info_level_log timeout_seconds client_id token_uri compute_region dataproc_region dataproc_cluster_name gcs_bucket dataproc_batch`),
	},
	"databricks": {
		name: "Databricks", quote: "`", lowerCase: true, now: "current_timestamp()",
		typeLabels: map[string]string{"LONG": "BIGINT"},
		targetKeys: strings.Fields(commonTargetKeys + "catalog host http_path session_properties"),
	},
}

// flavourOf returns nil for an adapter that we do not reproduce.
func flavourOf(project *manifest.Project) *flavour {
	f, ok := flavours[project.Adapter]
	if !ok {
		return nil
	}
	if !project.DbtVersion.AtLeast(1, 7) {
		f.typeLabels = olderTypeLabels(project.Adapter)
	} else if f.typeLabels == nil {
		f.typeLabels = map[string]string{"STRING": "TEXT"}
	}
	if project.Adapter == "snowflake" && !hasSnowflake111(project) {
		f.bound = [2]string{}
	}
	if project.DbtVersion.AtLeast(2) {
		f.aliasesSub = false
	}
	return &f
}

// olderTypeLabels are those of dbt 1.5 and 1.6, which also put some types in upper case.
func olderTypeLabels(adapter string) map[string]string {
	labels := map[string]string{"STRING": "TEXT", "TIMESTAMP": "TIMESTAMP", "FLOAT": "FLOAT", "INTEGER": "INT", "BOOLEAN": "BOOLEAN"}
	switch adapter {
	case "bigquery":
		maps.Copy(labels, map[string]string{"STRING": "STRING", "FLOAT": "FLOAT64", "INTEGER": "INT64", "RECORD": "RECORD"})
	case "databricks":
		return map[string]string{"LONG": "BIGINT"}
	}
	return labels
}

// hasSnowflake111 tells whether the adapter is 1.11 or later. A manifest does
// not record that, but 1.11 is also the first with macros for functions.
func hasSnowflake111(project *manifest.Project) bool {
	if project.DbtVersion.AtLeast(2) || project.Macros.Package("dbt")["materialization_incremental_snowflake"] == nil {
		return project.DbtVersion.AtLeast(1, 11)
	}
	return slices.ContainsFunc(project.Macros.All, func(macro *manifest.Macro) bool {
		return macro.Package == "dbt_snowflake" && strings.Contains(macro.Path, "/functions/")
	})
}
