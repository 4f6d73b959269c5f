package adapter_test

import (
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/adaptertest"
)

func TestUnknownAdapterErrors(t *testing.T) {
	adaptertest.WantLeftToDbt(t, "trino", adapter.For("trino").Writer.Replace, map[string]string{
		`{}`: "trino adapter",
	})
	adaptertest.WantLeftToDbt(t, "trino", adapter.For("trino").Writer.Create, map[string]string{
		`{}`: "trino adapter",
	})
}

func TestUnknownAdapterStrategy(t *testing.T) {
	adaptertest.WantStrategy(t, "trino", `{}`, "default", false)
}
