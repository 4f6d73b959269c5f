package partition

import (
	"testing"
	"time"
)

func TestAnAgeCountsBackToTheStartOfAPartition(t *testing.T) {
	now := time.Date(2024, 3, 31, 10, 30, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"90d": "2024-01-01", "12h": "2024-03-30", "2w": "2024-03-17", "1mo": "2024-02-29", "1y": "2023-03-31",
		"3": "2024-03-28", " 3 Days ": "2024-03-28", "2 partitions": "2024-03-29",
	} {
		age, err := ParseAge(text)
		if got := (Calendar{Grain: Day}).Back(now, age).Format(time.DateOnly); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "d", "-1d", "90m", "30s", "1.5d", "1000000d"} {
		if _, err := ParseAge(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
