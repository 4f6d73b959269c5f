package run

import (
	"slices"

	"github.com/dbtpart/dbtpart/render"
)

// phases cuts a script where the runner has something to decide.
type phases struct {
	stage  []render.Statement // up to the staged rows, or the new table
	change []render.Statement // up to the commit
	commit []render.Statement // empty without a transaction
	after  []render.Statement // what follows the ledger's row
	// tidy leaves the session as it was, where the change is not made.
	tidy []render.Statement
}

func hasRole(roles ...render.Role) func(render.Statement) bool {
	return func(s render.Statement) bool { return slices.Contains(roles, s.Role) }
}

func phasesOf(writer *render.Writer, script render.Script) (p phases) {
	all := script.Statements
	staged, written := 0, 0
	for i, statement := range all {
		if hasRole(render.Stage, render.CreateTable)(statement) {
			staged = i + 1
		}
		if hasRole(render.Insert, render.CreateTable)(statement) {
			written = i + 1
		}
	}
	end := len(all)
	if commit := script.Index(render.Commit); commit >= 0 {
		end, p.commit, p.after = commit, all[commit:commit+1], all[commit+1:]
	} else if hook := slices.IndexFunc(all[written:], hasRole(render.RunHook)); hook >= 0 {
		end, p.after = written+hook, all[written+hook:]
	}
	p.stage, p.change = all[:staged], all[staged:end]
	p.tidy = withRoles(all[written:], render.Cleanup, render.Session)
	if slices.ContainsFunc(p.stage, hasRole(render.Begin)) {
		p.tidy = slices.Insert(p.tidy, 0, render.Statement{Role: render.Cleanup, SQL: "rollback"})
	}
	if writer.AsCalls != nil && len(p.change) > 0 { // each call needs its variables declared again
		p.change = slices.Concat(withRoles(p.stage, render.Session, render.Header), p.change)
	}
	return p
}

func withRoles(statements []render.Statement, roles ...render.Role) []render.Statement {
	return slices.DeleteFunc(slices.Clone(statements), func(s render.Statement) bool { return !hasRole(roles...)(s) })
}

// insertBefore adds DELETEs or a DROP ahead of the first statement that has one of the roles.
func insertBefore(statements []render.Statement, added []string, roles ...render.Role) []render.Statement {
	at := slices.IndexFunc(statements, hasRole(roles...))
	for _, sql := range slices.Backward(added) {
		statements = slices.Insert(slices.Clone(statements), at, render.Statement{Role: render.Delete, SQL: sql})
	}
	return statements
}
