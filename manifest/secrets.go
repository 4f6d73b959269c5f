package manifest

import (
	"os"
	"strings"
)

// SecretPrefix marks the environment variables that dbt keeps out of SQL and logs.
const SecretPrefix = "DBT_ENV_SECRET"

// Masked is what dbt and dbtpart write in place of a secret.
const Masked = "*****"

// Scrub masks the values of dbt's secret environment variables in text.
func Scrub(text string) string {
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, SecretPrefix) && strings.TrimSpace(value) != "" {
			text = strings.ReplaceAll(text, value, Masked)
		}
	}
	return text
}
