package simulator

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/dbtpart/dbtpart/internal/runtest"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

type object = runtest.Object

const (
	facts       = "facts"
	reader      = "reader"
	addedColumn = "surplus"

	lo = `{{ var("lo") }}`
	hi = `{{ var("hi") }}`
)

// sourceSQL replaces what the last seed left. A row of raw.broken fails a partition's SELECT, and raw.hook can fail a hook.
func sourceSQL(events []event) string {
	return `drop schema if exists mart cascade;
		drop schema if exists raw cascade;
		create schema raw;
		create table raw.broken (part int);
		create table raw.hook as select cast('1' as varchar) as word;
		create table raw.events (id int, part int, customer int, amount int, ts timestamp, tz timestamptz, dt varchar);` + insertSQL(events...)
}

// model is the text of a drawn model.
type model struct {
	name, sql string
	config    object
}

func (m model) configJSON() string {
	text, err := json.Marshal(m.config)
	if err != nil {
		panic(err)
	}
	return string(text[1 : len(text)-1])
}

func (d *design) models() []model {
	models := []model{{facts, d.factsSQL(), d.factsConfig()}}
	if d.reader != noReader {
		models = append(models, d.readerModel())
	}
	return models
}

func (d *design) nodes() []testproject.Node {
	eventTime := "ts"
	switch {
	case d.fault == textEventTime:
		eventTime = "dt"
	case d.fault == splitDays, d.strategy == microbatch && d.column == timestamptzColumn:
		eventTime = "tz"
	}
	nodes := []testproject.Node{testproject.Source("events", fmt.Sprintf(`"event_time": %q`, eventTime))}
	for _, m := range d.models() {
		nodes = append(nodes, testproject.Model(m.name, m.sql, m.configJSON()))
	}
	return nodes
}

// slotSQL is the partition column. Only splitDays depends on the session's zone.
func (d *design) slotSQL() string {
	slot := fmt.Sprintf("cast(date_trunc('%s', ts) as timestamp)", d.grain)
	if d.exactTimes {
		slot = "ts"
	}
	if d.strays {
		slot = fmt.Sprintf("ts - interval '%.0f minutes'", d.step().Minutes()/2)
	}
	switch {
	case d.fault == coarseKey:
		return "cast(date_trunc('day', ts) as timestamp)"
	case d.fault == splitDays:
		return "cast(tz as date)"
	case d.column == dateColumn:
		return "cast(ts as date)"
	case d.column == timestamptzColumn:
		return "timezone('UTC', " + slot + ")"
	case d.column == textColumn && d.grain == "day":
		return "dt"
	case d.column == textColumn:
		return "cast(" + slot + " as varchar)"
	case d.column == noColumn:
		return "cast('none' as varchar)"
	}
	return slot
}

// boundSQL is a var, less some partitions, as a value that the partition column compares with.
func (d *design) boundSQL(variable string, before int) string {
	bound := fmt.Sprintf("cast('%s' as timestamp)", variable)
	if before > 0 {
		bound = fmt.Sprintf("%s - interval '%d %s'", bound, before, d.grain)
	}
	return bound
}

func (d *design) slotWithin(before int) string {
	from := d.boundSQL(lo, before)
	to := d.boundSQL(hi, 0)
	if d.column == timestamptzColumn {
		return fmt.Sprintf("slot >= timezone('UTC', %s) and slot < timezone('UTC', %s)", from, to)
	}
	return fmt.Sprintf("slot >= %s and slot < %s", from, to)
}

func (d *design) factsSQL() string {
	const amount = "amount * cast(case when part in (select part from raw.broken) then 'broken' else '1' end as int)"
	columns := "id, part, customer, " + amount + " as amount"
	var groups string
	switch {
	case d.groupsByCustomer():
		columns = "min(id) as id, min(part) as part, customer, sum(" + amount + ") as amount"
		groups = " group by 1, customer"
	case d.groupsBySlot():
		columns = "min(id) as id, min(part) as part, min(customer) as customer, sum(" + amount + ") as amount"
		groups = " group by 1"
	case d.key == nullNameKey, d.key == nullListKey, d.key == nullTextKey:
		columns += ", case when id % 2 = 1 then id end as odd"
	}
	if d.branches {
		columns += ", {% if is_incremental() %}1{% else %}0{% endif %} as branch"
	} else {
		columns += ", 0 as branch"
	}
	if d.edited {
		columns += ", 7 as " + addedColumn
	}
	return d.ownTableSQL("select " + d.slotSQL() + " as slot, " + columns + " from {{ source('raw', 'events') }}" + d.filterSQL() + groups)
}

func (d *design) filterSQL() string {
	if d.strategy == microbatch {
		return ""
	}
	below := "<"
	if d.fault == inclusiveEnd {
		below = "<="
	}
	return fmt.Sprintf(" where ts >= %s and ts %s %s", d.boundSQL(lo, d.lookback()), below, d.boundSQL(hi, 0))
}

func (d *design) writesBefore() int {
	if d.strays {
		return 1
	}
	return d.lookback()
}

func (d *design) lookback() int {
	if d.looksBack {
		return 1
	}
	return 0
}

// meta returns what either kind of model has in meta.dbtpart.
func (d *design) meta() object {
	if d.watch == 0 {
		return object{}
	}
	return object{"watch": d.watch}
}

func (d *design) microbatchConfig() object {
	return object{
		"meta":         object{"dbtpart": d.meta()},
		"materialized": "incremental", "incremental_strategy": microbatch, "event_time": "slot",
		"batch_size": d.grain, "begin": begin.Format("2006-01-02T15:04:05"), "lookback": 1,
	}
}

// varConfig returns a var-driven model's config, and the meta.dbtpart in it.
func (d *design) varConfig(how strategy) (config, meta object) {
	meta = d.meta()
	meta["grain"] = d.grain
	meta["begin"] = begin.Format(time.DateOnly)
	meta["vars"] = object{"lo": "{start:%Y-%m-%d %H:%M:%S}", "hi": "{end:%Y-%m-%d %H:%M:%S}"}
	if d.column != noColumn {
		meta["column"] = "slot"
	}
	return object{"materialized": "incremental", "incremental_strategy": how, "meta": object{"dbtpart": meta}}, meta
}

var uniqueKeys = map[keyKind]any{
	idKey:              "id",
	slotKey:            "slot",
	slotAndCustomerKey: []string{"slot", "customer"},
	customerKey:        "customer",
	nullNameKey:        "odd",
	nullListKey:        []string{"id", "odd"},
	nullTextKey:        "id, odd",
}

func (d *design) factsConfig() object {
	config, meta := d.varConfig(d.strategy)
	if d.declaresWrites {
		meta["writes"] = object{"before": d.writesBefore(), "after": 0}
	}
	if d.strategy == microbatch {
		config = d.microbatchConfig()
	}
	if d.reader == copyReader {
		config["event_time"] = "slot"
	}
	config["unique_key"] = uniqueKeys[d.key]
	if d.hiddenBelow > 0 {
		config["incremental_predicates"] = []string{fmt.Sprintf("%spart >= %d", d.targetAlias(), d.hiddenBelow)}
	}
	d.addHooks(config)
	return config
}

// targetAlias is what the adapter's statement calls the table.
func (d *design) targetAlias() string {
	_, isList := uniqueKeys[d.key].([]string)
	switch {
	case d.adapter != "duckdb" || d.strategy == merge:
		return "DBT_INTERNAL_DEST."
	case isList:
		return "DBT_INCREMENTAL_TARGET."
	}
	return ""
}

func (d *design) addHooks(config object) {
	const fragile = "select cast(word as int) from raw.hook"
	hook := func(sql string, inTransaction bool) []object {
		return []object{{"sql": sql, "transaction": inTransaction}}
	}
	deleting := func(condition string) []object {
		return hook("{% if is_incremental() %}delete from {{ this }} where "+condition+"{% else %}select 1{% endif %}", true)
	}
	switch d.hook {
	case harmlessHooks:
		config["pre-hook"] = hook("select 1", true)
		config["post-hook"] = hook("select count(*) from {{ this }}", true)
	case clearsOwnPartition:
		config["pre-hook"] = deleting(d.slotWithin(0))
	case clearsSomethingElse:
		config["pre-hook"] = deleting("id < 0")
	case fragilePreHook:
		config["pre-hook"] = hook(fragile, false)
	case fragilePostHook:
		config["post-hook"] = hook(fragile, false)
	}
}

func (d *design) readerModel() model {
	if d.reader == copyReader {
		config := d.microbatchConfig()
		if d.adapter != "duckdb" {
			config["unique_key"] = "id"
		}
		return model{reader, "select slot, id, part, customer, amount, branch from {{ ref('facts') }}", config}
	}
	config, meta := d.varConfig(deleteInsert)
	config["unique_key"] = "slot"
	meta["reads"] = object{facts: object{"before": d.readsBefore, "after": 0}}
	sql := "select " + d.boundSQL(lo, 0) + " as slot, count(*) as id, 0 as part, 0 as customer, coalesce(sum(amount), 0) as amount, 0 as branch" +
		" from {{ ref('facts') }} where " + d.slotWithin(d.readsBefore)
	return model{reader, sql, config}
}
