package main

import (
	"strings"
	"testing"
	"time"
)

func TestTableJudgesEachTarget(t *testing.T) {
	ours, peer := duration(250*time.Millisecond), duration(10*time.Second)
	for want, r := range map[string]row{
		"| w | 250 ms | p: 10 s | 0.025x | at most 0.1x | met |":            {"w", ours, "p", peer, atMost(0.1)},
		"| w | 10 s | p: 250 ms | 40x | at most 12x | **short** |":          {"w", peer, "p", ours, atMost(12)},
		"| w | 250 ms | p: 10 s | 40x faster | at least 25x | met |":        {"w", ours, "p", peer, timesFaster(25)},
		"| w | 250 ms | p: 10 s | 40x faster | at least 500x | **short** |": {"w", ours, "p", peer, timesFaster(500)},
		"| w | 250 ms | p: 10 s | 0.025x | none |  |":                       {"w", ours, "p", peer, target{}},
		"| w | 0 MB | p: 300 MB | 0x | none |  |":                           {"w", megabytes(0), "p", megabytes(300e6), atMost(1)},
	} {
		if got := markdown([]row{r}); !strings.HasSuffix(got, want+"\n") {
			t.Errorf("got\n%swant %s", got, want)
		}
	}
}
