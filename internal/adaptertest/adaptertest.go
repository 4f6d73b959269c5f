// Package adaptertest is the conformance suite that every adapter of the registry passes,
// and the helpers for the tests in each warehouse's own folder.
package adaptertest

import (
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
)

// Run tests one adapter. It executes statements only on a warehouse that has an Engine.
func Run(t *testing.T, a adapter.Adapter) {
	name := a.Spec.Name
	t.Run("spec", func(t *testing.T) { specIsConsistent(t, a) })
	t.Run("effects", func(t *testing.T) { effectsAreDeclared(t, a.Spec) })
	t.Run("types", func(t *testing.T) { typesAreComplete(t, a.Spec.Types) })
	t.Run("quoting", func(t *testing.T) { quotingSurvivesLexer(t, a.Spec.Dialect) })
	t.Run("strategies", func(t *testing.T) { onlyDeclaredStrategiesRender(t, a) })
	if a.Writer.ReplaceRows != nil {
		t.Run("golden", func(t *testing.T) { goldenFiles(t, a) })
	}
	if EngineOf(name).Open == nil {
		return
	}
	t.Run("files", func(t *testing.T) { executeFiles(t, name) })
	t.Run("sessions", func(t *testing.T) {
		t.Setenv("DBT_ENV_SECRET_WORD", secretWord)
		for _, route := range routesOf(name) {
			t.Run(route.Name, func(t *testing.T) {
				target := route.Target(t)
				Sessions(t, target, Connect(t, target))
			})
		}
	})
}
