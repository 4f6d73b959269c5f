package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// figure is a measurement, and how it is printed.
type figure struct {
	value float64
	text  string
}

func (f figure) String() string { return f.text }

func duration(d time.Duration) figure {
	switch seconds := d.Seconds(); {
	case d < time.Millisecond:
		return figure{seconds, rounded(seconds*1e6) + " µs"}
	case d < time.Second:
		return figure{seconds, rounded(seconds*1e3) + " ms"}
	default:
		return figure{seconds, rounded(seconds) + " s"}
	}
}

func megabytes(bytes int64) figure {
	return figure{float64(bytes), rounded(float64(bytes)/1e6) + " MB"}
}

// rounded keeps two digits, or all of those before the point.
func rounded(value float64) string {
	if value <= 0 {
		return "0"
	}
	return strconv.FormatFloat(value, 'f', max(1-int(math.Floor(math.Log10(value))), 0), 64)
}

// target bounds dbtpart's figure by the peer's. The zero target sets no bound.
type target struct {
	factor float64
	// faster says that the factor is the peer's figure over dbtpart's.
	faster bool
}

func atMost(factor float64) target      { return target{factor: factor} }
func timesFaster(factor float64) target { return target{factor: factor, faster: true} }

type row struct {
	work     string
	ours     figure
	peerName string
	peer     figure
	target   target
}

func (r row) cells() []string {
	ratio, unit, bound := r.ours.value/r.peer.value, "x", "at most"
	met := ratio <= r.target.factor
	if r.target.faster {
		ratio, unit, bound = r.peer.value/r.ours.value, "x faster", "at least"
		met = ratio >= r.target.factor
	}
	goal, verdict := fmt.Sprintf("%s %gx", bound, r.target.factor), "**short**"
	switch {
	case r.target.factor == 0 || r.ours.value == 0:
		goal, verdict = "none", ""
	case met:
		verdict = "met"
	}
	return []string{r.work, r.ours.text, r.peerName + ": " + r.peer.text, rounded(ratio) + unit, goal, verdict}
}

func markdown(rows []row) string {
	var table strings.Builder
	table.WriteString("| Work | dbtpart | Peer | Ratio | Target | Result |\n|---|--:|---|--:|---|---|\n")
	for _, r := range rows {
		table.WriteString("| " + strings.Join(r.cells(), " | ") + " |\n")
	}
	return table.String()
}
