package run

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/rewrite"
)

// dbtCommands runs plain dbt commands beside a pool's sessions.
type dbtCommands struct {
	dbt  dbtcli.Dbt
	pool *conn.Pool
	// hooked is set where each command runs hooks of the project, which are not written to run beside themselves.
	hooked bool
	inDbt  sync.Mutex
}

func newDbtCommands(target conn.Target, pool *conn.Pool) *dbtCommands {
	hooked := len(hooksOf(target.Project, onRunStart))+len(hooksOf(target.Project, onRunEnd)) > 0
	return &dbtCommands{dbt: dbtcli.Dbt{Target: target}, pool: pool, hooked: hooked}
}

// run has dbt write its artifacts to a folder.
func (d *dbtCommands) run(ctx context.Context, command rewrite.Command, folder string) error {
	if d.hooked {
		d.inDbt.Lock()
		defer d.inDbt.Unlock()
	}
	return d.pool.Yield(func() error { return d.dbt.Run(ctx, command, folder) })
}

// results runs a command in a folder of its own, and returns the results of its run_results.json.
func (d *dbtCommands) results(ctx context.Context, command rewrite.Command) ([]gjson.Result, error) {
	folder, err := os.MkdirTemp("", "dbtpart-dbt-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	err = d.run(ctx, command, folder)
	text, _ := os.ReadFile(filepath.Join(folder, "run_results.json"))
	results := slices.DeleteFunc(gjson.GetBytes(text, "results").Array(), func(result gjson.Result) bool {
		return strings.HasPrefix(result.Get("unique_id").Str, "operation.")
	})
	if err == nil && len(results) == 0 {
		// dbt exits with 0 when its selector matches nothing.
		err = errors.New("dbt ran nothing for `" + command.String() + "`; run `dbt parse`, and try again")
	}
	return results, err
}
