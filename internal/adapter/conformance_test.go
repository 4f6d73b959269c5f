package adapter_test

import (
	"os"
	"slices"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/adaptertest"
)

func TestConformance(t *testing.T) {
	for _, a := range adapter.All() {
		t.Run(a.Spec.Name, func(t *testing.T) { adaptertest.Run(t, a) })
	}
}

func TestEveryFolderIsRegisteredOnce(t *testing.T) {
	var folders, names []string
	for _, entry := range adaptertest.Must(os.ReadDir(".")) {
		if entry.IsDir() {
			folders = append(folders, entry.Name())
		}
	}
	for _, a := range adapter.All() {
		names = append(names, a.Spec.Name)
	}
	slices.Sort(names)
	if !slices.Equal(folders, names) {
		t.Errorf("the folders are %q, and the registry has %q", folders, names)
	}
}
