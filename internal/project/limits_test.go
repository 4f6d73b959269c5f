package project_test

import (
	"strings"
	"testing"

	tp "github.com/dbtpart/dbtpart/internal/testproject"
)

func TestAModelPastALimitIsLeftToDbt(t *testing.T) {
	const limit = "dbt: its Jinja passes a limit: "
	macros := []tp.Node{tp.Macro("the_hour", "", hour)}
	past := func(name, jinja, want string) routeCase {
		return routeCase{name: name, sql: "select {{ the_hour() }} as _partition_hourly" + jinja, nodes: macros, want: want}
	}
	checkRoutes(t, []routeCase{
		past("a huge range", "{{ range(10**12) }}", limit+"a range"),
		past("a huge string", "{{ 'x' * 10**12 }}", limit+"a string"),
		past("in the hours that are not asked for", "{{ range(10**12) if '2022-12-16' not in var('target_partition') }}", limit+"a range"),
		// These cannot be parsed, and are still seen to read the var through the macro.
		past("deep brackets", "{{ "+strings.Repeat("(", 300)+"1"+strings.Repeat(")", 300)+" }}", limit+"blocks, brackets"),
		past("a long file", strings.Repeat("\n-- note", 1<<20), limit+"the template is longer"),
		past("a tag that is not implemented", "{% block a %}{% endblock %}", "dbt: "),
	})
}
