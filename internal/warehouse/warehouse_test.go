package warehouse_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

var (
	spec = &warehouse.Spec{
		Name: "child", Parent: "parent",
		Types: &warehouse.Types{Zoneless: "timestamp", Zoned: "timestamptz"},
		Writes: warehouse.Writes{
			Strategies:   []warehouse.Strategy{warehouse.AppendStrategy, warehouse.MergeStrategy, {Name: warehouse.InsertOverwrite, Effect: warehouse.ReplacesTable}},
			KeyedDefault: warehouse.Merge, KeylessDefault: warehouse.Append,
		},
	}
	tokyo = partition.Calendar{Grain: partition.Day, Zone: time.FixedZone("Tokyo", 9*3600)}
	day   = tokyo.At(time.Date(2024, 1, 2, 3, 0, 0, 0, time.UTC))
)

func want[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRelation(t *testing.T) {
	relation := warehouse.Relation{Path: [3]string{"", "mart", `a"b`}, Quoted: [3]bool{true, false, true}}
	want(t, spec.SQL(relation), `mart."a""b"`)
	want(t, spec.SQL(relation.Sibling("log")), "mart.log")
	want(t, spec.PartsSQL(relation, warehouse.Database, warehouse.Schema), "mart")
}

func TestColumnPrefersTheExactName(t *testing.T) {
	table := warehouse.Table{Columns: []warehouse.Column{{Name: "TS"}, {Name: "ts"}}}
	want(t, table.Column(`"ts"`).Name, "ts")
	want(t, table.Column("Ts").Name, "TS")
	want(t, table.Column("absent"), nil)
}

func TestDispatchPrefixes(t *testing.T) {
	want(t, fmt.Sprint(spec.DispatchPrefixes()), "[child parent default]")
	want(t, fmt.Sprint(warehouse.Unknown("new").DispatchPrefixes()), "[new default]")
}

func TestEffect(t *testing.T) {
	want(t, spec.Effect(nil), warehouse.AddsRows)
	want(t, spec.Effect(warehouse.Config{"unique_key": "id", "incremental_strategy": "default"}), warehouse.UpdatesKeys)
	want(t, spec.Effect(warehouse.Config{"unique_key": []any{}, "incremental_strategy": "merge"}), warehouse.AddsRows)
	want(t, spec.Effect(warehouse.Config{"incremental_strategy": "mine"}), warehouse.Undeclared)
	want(t, warehouse.Unknown("new").Effect(nil), warehouse.Undeclared)
}

func TestReplacesTable(t *testing.T) {
	want(t, spec.ReplacesTable(warehouse.Config{"materialized": "incremental"}), false)
	want(t, spec.ReplacesTable(warehouse.Config{"materialized": "table"}), true)
	want(t, spec.ReplacesTable(warehouse.Config{"materialized": "incremental", "full_refresh": true}), true)
	want(t, spec.ReplacesTable(warehouse.Config{"materialized": "incremental", "incremental_strategy": "insert_overwrite"}), true)
}

func TestIsSet(t *testing.T) {
	want(t, slices.ContainsFunc([]any{nil, false, 0.0, "", []any{}, map[string]any{}}, warehouse.IsSet), false)
	for _, value := range []any{true, 1.0, "false", []any{nil}, map[string]any{"": nil}} {
		want(t, warehouse.IsSet(value), true)
	}
}

func TestTimeType(t *testing.T) {
	for name, kind := range map[string]warehouse.TimeType{
		"": warehouse.UnknownType, " DATE ": warehouse.Date, "timestamp(3)": warehouse.Zoneless, "timestamp(3) with time zone": warehouse.Zoned,
		"character varying(5)": warehouse.Text, "time": warehouse.NotTime, "timestamp[]": warehouse.NotTime,
	} {
		want(t, spec.Types.TimeType(name), kind)
	}
	want(t, (&warehouse.Types{Zoned: "timestamp"}).TimeType("TIMESTAMP"), warehouse.Zoned)
}

func TestComparison(t *testing.T) {
	want(t, warehouse.Comparison{}.Within("ts", day), "ts >= '2024-01-01 15:00:00+00:00' and ts < '2024-01-02 15:00:00+00:00'")
	wrapped := warehouse.Comparison{Column: "f(?)", Bound: "g(?)", Layout: time.DateOnly, Zone: tokyo.Zone}
	want(t, wrapped.Within(`"a?"`, day), `f("a?") >= g('2024-01-02') and f("a?") < g('2024-01-03')`)
}

func TestLiterals(t *testing.T) {
	want(t, spec.Types.Literals(warehouse.Zoned).Literal("x"), "timestamptz 'x'")
	want(t, spec.Types.Literals(warehouse.Text).Literal("x"), "'x'")
	want(t, (&warehouse.Types{LiteralFunctions: true}).Literals(warehouse.Date).Literal("x"), "to_date('x')")
}

func TestParseTimeReadsDbtsSpellingToo(t *testing.T) {
	for _, text := range []string{"2024-01-02 03:04:05.500000", "2024-01-02T03:04:05.5+00:00"} {
		got, err := warehouse.ParseTime(text)
		want(t, err, nil)
		want(t, got, time.Date(2024, 1, 2, 3, 4, 5, 5e8, time.UTC))
	}
}

func TestTimeColumn(t *testing.T) {
	table := &warehouse.Table{Columns: []warehouse.Column{{Name: "Day", Type: "date"}, {Name: "label", Type: "text"}}}
	want(t, spec.TimeColumn(table, "day", tokyo).Within(day), `"Day" >= cast('2024-01-02' as date) and "Day" < cast('2024-01-03' as date)`)
	want(t, spec.TimeColumn(table, "day", partition.Calendar{Grain: partition.Hour}), nil)
	want(t, spec.TimeColumn(table, "absent", tokyo).IsTime(), false)

	label := spec.TimeColumn(table, "label", tokyo)
	want(t, label.IsTime(), false)
	found, _ := label.PartitionOf("2024-01-02")
	want(t, found.Start.Unix(), day.Start.Unix())
	_, isTime := label.PartitionOf("soon")
	want(t, isTime, false)
}
