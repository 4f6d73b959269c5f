package sqldiff

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

// applyPatch runs the real patch, and allows it no fuzz and no offset.
func applyPatch(t *testing.T, dir, patch string) {
	t.Helper()
	if _, err := exec.LookPath("patch"); err != nil {
		testdb.Missing(t, "patch is not installed")
	}
	command := exec.Command("patch", "-p1", "--binary", "--fuzz=0", "--batch")
	command.Dir, command.Stdin = dir, strings.NewReader(patch)
	if output, err := command.CombinedOutput(); err != nil || strings.Contains(string(output), "offset") || strings.Contains(string(output), "Reversed") {
		t.Fatalf("patch: %v\n%.2000s", err, output)
	}
}

var awkwardLines = []string{
	"", "", " ", "select 1", "-- a/x", "--- a/x", "+++ b/x", "++ b/x", "@@ -1 +1 @@", `\ No newline at end of file`,
	"日本語", "\xff\xfe", "a\rb", "\t", "1,2,3", "10", "1", "0", "diff --git a b", "Index: x",
}

func randomPair(random *rand.Rand, size int) (before, after string) {
	line := func() string {
		text := fmt.Sprint("column_", random.IntN(2*size+1))
		if random.IntN(2) == 0 {
			text = awkwardLines[random.IntN(len(awkwardLines))]
		}
		return text + []string{"\n", "\n", "\n", "\r\n"}[random.IntN(4)]
	}
	var sides [2]strings.Builder
	rarity := 2 + random.IntN(20)
	for range size {
		switch text := line(); random.IntN(rarity) {
		case 0:
			sides[0].WriteString(text)
		case 1:
			sides[1].WriteString(text)
		default:
			sides[0].WriteString(text)
			sides[1].WriteString(text)
		}
	}
	ending := func(text string) string {
		if random.IntN(3) == 0 {
			return strings.TrimSuffix(text, "\n")
		}
		return text
	}
	return ending(sides[0].String()), ending(sides[1].String())
}

func TestPatchAppliesEveryDiff(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	before, after := testproject.Files{}, map[string]string{}
	sizes := []int{3000, 70_000} // the second has more distinct lines than there are runes below the surrogates
	for range 600 {
		sizes = append(sizes, random.IntN(60))
	}
	for i, size := range sizes {
		name := fmt.Sprintf("モデル/%d.sql", i)
		before[name], after[name] = randomPair(random, size)
	}
	before["removed.sql"], after["added.sql"] = "select 1", "select 2\r\n"
	dir := t.TempDir()
	testproject.Put(t, dir, before)
	applyPatch(t, dir, patchOf(before, after))
	for name, want := range after {
		got, _ := os.ReadFile(filepath.Join(dir, name)) // patch may remove a file that it empties
		if string(got) != want {
			t.Errorf("%s: from %.300q\n got %.300q\nwant %.300q", name, before[name], got, want)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "removed.sql")); err == nil {
		t.Error("removed.sql is still there")
	}
}

func TestDiffIsAsShortAsCanBe(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		before, after := randomPair(random, random.IntN(40))
		// The longest common subsequence, by the textbook's table.
		b := strings.SplitAfter(after, "\n")
		row := make([]int, len(b)+1)
		for line := range strings.Lines(before) {
			diagonal := 0
			for j := range b {
				above := row[j+1]
				row[j+1] = max(above, row[j])
				if line == b[j] {
					row[j+1] = diagonal + 1
				}
				diagonal = above
			}
		}
		script := diffLines(before, after)
		if kept := len(script) - script.without(' '); kept != row[len(b)] {
			t.Fatalf("kept %d lines of a possible %d, from %q to %q", kept, row[len(b)], before, after)
		}
	}
}
