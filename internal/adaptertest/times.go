package adaptertest

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// farZone moves a session away from UTC and from every calendar below, which must change no answer.
const farZone = "set timezone = 'Pacific/Auckland'"

func (s suite) clock(t *testing.T) {
	types := s.c.Spec.Types
	now, err := s.rows(t, farZone, "select "+types.Printed("("+types.UTCNow+")"))[0].At(0).Time()
	Check(t, err)
	epoch := time.Unix(s.rows(t, farZone, types.EpochSeconds)[0].At(0).Int(), 0)
	if time.Since(now).Abs() > 5*time.Minute || time.Since(epoch).Abs() > 5*time.Minute {
		t.Errorf("UTCNow is %s, and EpochSeconds %s", now, epoch)
	}
}

func (s suite) times(t *testing.T) {
	spec, types := s.c.Spec, s.c.Spec.Types
	at := time.Date(2024, 3, 10, 22, 45, 6, 123456000, time.UTC)
	zoned := types.Literals(warehouse.Zoned).Time(at)
	for expression, want := range map[string]time.Time{
		types.UTC(at):                          at,
		fmt.Sprintf(types.Hour, types.UTC(at)): at.Truncate(time.Hour),
		fmt.Sprintf(types.InZone, zoned, spec.QuoteString("Asia/Kolkata")): at.Truncate(time.Second).Add(330 * time.Minute),
	} {
		got, err := s.rows(t, farZone, "select "+types.Printed(expression))[0].At(0).Time()
		if err != nil || !got.Equal(want) {
			t.Errorf("%s: got %s, %v; want %s", expression, got, err, want)
		}
	}
}

// windows puts rows on both edges of two partitions, and asks the warehouse where they are.
func (s suite) windows(t *testing.T) {
	a := Session(t, s.c)
	Check(t, a.Exec(t.Context(), farZone))
	// In Los Angeles this day has 23 hours. Kolkata's hours start at half past.
	for _, zone := range []string{"UTC", "America/Los_Angeles", "Asia/Kolkata"} {
		for _, grain := range []partition.Grain{partition.Hour, partition.Day, partition.Month} {
			calendar := partition.Calendar{Grain: grain, Zone: Must(time.LoadLocation(zone))}
			for _, kind := range []warehouse.TimeType{warehouse.Date, warehouse.Zoneless, warehouse.Zoned} {
				if kind != warehouse.Date || grain != partition.Hour {
					t.Run(fmt.Sprint(zone, " ", grain, " ", s.c.Spec.Types.NameOf(kind)), func(t *testing.T) { s.window(t, a, calendar, kind) })
				}
			}
		}
	}
}

func (s suite) window(t *testing.T, a *conn.Session, calendar partition.Calendar, kind warehouse.TimeType) {
	typeName := s.c.Spec.Types.NameOf(kind)
	column := s.c.Spec.TimeColumn(&warehouse.Table{Columns: []warehouse.Column{{Name: "At", Type: typeName}}}, "at", calendar)
	window := calendar.At(time.Date(2024, 3, 10, 20, 0, 0, 0, time.UTC))
	next := calendar.At(window.End)
	layout := map[warehouse.TimeType]string{warehouse.Date: time.DateOnly, warehouse.Zoneless: time.DateTime, warehouse.Zoned: warehouse.BatchLayout}[kind]
	var selects []string
	for _, at := range []time.Time{window.Start.Add(-time.Second), window.Start, window.End.Add(-time.Second), window.End, next.End} {
		selects = append(selects, fmt.Sprintf("select cast('%s' as %s) as %s", at.In(calendar.Location()).Format(layout), typeName, column.SQL()))
	}
	rows := "(" + strings.Join(selects, " union all ") + ") edges"
	spans := []partition.Window{window, next}
	WantRows(t, a, "2", "select count(*) from "+rows+" where "+column.Within(window))

	counts, present := map[int64]int64{}, map[int64]bool{}
	Check(t, a.Query(t.Context(), func(row conn.Row) {
		found, _ := column.PartitionOf(row.At(0).Text)
		counts[found.Start.Unix()] += row.At(1).Int()
	}, column.CountQuery(rows, spans...)))
	if want := map[int64]int64{window.Start.Unix(): 2, next.Start.Unix(): 1}; !maps.Equal(counts, want) {
		t.Errorf("counted %v, want %v", counts, want)
	}
	Check(t, a.Query(t.Context(), func(row conn.Row) {
		for _, found := range column.Present(row.At(0).Text, row.At(1).Int()) {
			present[found.Start.Unix()] = true
		}
	}, column.PresenceQuery(rows, spans)))
	if want := map[int64]bool{window.Start.Unix(): true, next.Start.Unix(): true}; !maps.Equal(present, want) {
		t.Errorf("found %v, want %v", present, want)
	}
}
