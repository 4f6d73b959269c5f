package manifest

import (
	"os"
	"strconv"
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
			// In a dbt command it stands in a quoted YAML string, which a shell's quotes may then wrap.
			quoted := strconv.QuoteToASCII(value)
			quoted = quoted[1 : len(quoted)-1]
			for _, form := range []string{strings.ReplaceAll(quoted, "'", `'\''`), quoted, value} {
				text = strings.ReplaceAll(text, form, Masked)
			}
		}
	}
	return text
}
