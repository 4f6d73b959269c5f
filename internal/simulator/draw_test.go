package simulator

import (
	"math/rand/v2"
	"slices"
	"time"
)

type (
	strategy   string
	keyKind    int
	columnType string
	hookKind   int
	fault      string
	readerKind int
)

const (
	microbatch   strategy = "microbatch"
	appends      strategy = "append"
	deleteInsert strategy = "delete+insert"
	merge        strategy = "merge"
)

const (
	noKey keyKind = iota
	idKey
	slotKey // the partition column
	slotAndCustomerKey
	customerKey // which partitions share
	nullNameKey
	nullListKey
	nullTextKey // 'a, b'
)

const (
	noColumn          columnType = ""
	dateColumn        columnType = "date"
	timestampColumn   columnType = "timestamp"
	timestamptzColumn columnType = "timestamptz"
	textColumn        columnType = "text"
)

const (
	noHook hookKind = iota
	harmlessHooks
	clearsOwnPartition
	clearsSomethingElse
	fragilePreHook // outside the transaction
	fragilePostHook
)

const (
	sound         fault = "sound"
	inclusiveEnd  fault = "an inclusive end"
	coarseKey     fault = "a key coarser than the grain"
	splitDays     fault = "a session zone that splits days"
	textEventTime fault = "a text date as event_time"
)

const (
	noReader     readerKind = iota
	totalsReader            // var-driven, with one row a partition
	copyReader              // a microbatch
)

// design is a drawn project: the model facts on the source raw.events, and perhaps the model reader on facts.
type design struct {
	adapter    string
	zone       string
	grain      string
	partitions int

	strategy strategy
	key      keyKind
	column   columnType
	// exactTimes keeps each row's own time in the partition column, instead of its partition's start.
	exactTimes bool
	hook       hookKind
	// hiddenBelow is the partition before which incremental_predicates hide the rows; 0 for no predicate.
	hiddenBelow    int
	declaresWrites bool
	// looksBack also rewrites the previous partition in full.
	looksBack bool
	// strays puts each row half a partition earlier, so that some lie in the previous window.
	strays   bool
	ownTable ownTableUse
	branches bool
	fault    fault
	// watch is the number of partitions in meta.dbtpart.watch; 0 for the default.
	watch int
	// edited adds a column to the SELECT.
	edited bool

	reader      readerKind
	readsBefore int
}

var begin = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

func (d *design) step() time.Duration {
	if d.grain == "hour" {
		return time.Hour
	}
	return 24 * time.Hour
}

func (d *design) start(part int) time.Time { return begin.Add(time.Duration(part) * d.step()) }

func (d *design) partitionAt(t time.Time) int { return int(t.Sub(begin) / d.step()) }

func (d *design) hasTimeColumn() bool { return d.column != noColumn && d.column != textColumn }

func (d *design) sharesKeys() bool { return d.key == customerKey || d.looksBack }

// hasUsableKey holds if the key finds every row that a partition wrote before.
func (d *design) hasUsableKey() bool {
	return d.hiddenBelow == 0 && slices.Contains([]keyKind{idKey, slotKey, slotAndCustomerKey, customerKey}, d.key)
}

// groupsByCustomer and groupsBySlot hold for the models that aggregate, as their keys need.
func (d *design) groupsByCustomer() bool { return d.key == slotAndCustomerKey || d.key == customerKey }

func (d *design) groupsBySlot() bool {
	return d.fault == splitDays || d.ownTable == runningTotal || (d.key == slotKey && d.strategy != deleteInsert)
}

type dice struct{ *rand.Rand }

func (r dice) oneIn(n int) bool { return r.IntN(n) == 0 }

// between includes both ends.
func (r dice) between(low, high int) int { return low + r.IntN(high-low+1) }

func pick[T any](r dice, choices ...T) T { return choices[r.IntN(len(choices))] }

// drawDesign draws a rare model if asked to: one that reads its own table, or whose rows stray.
func drawDesign(r dice, adapter string, rare bool) *design {
	d := &design{
		adapter:    adapter,
		zone:       pick(r, "UTC", "UTC", "Asia/Tokyo", "America/New_York"),
		grain:      pick(r, "hour", "day"),
		partitions: r.between(4, 8),
		fault:      sound,
	}
	switch {
	case rare && r.oneIn(4):
		d.drawStrays(r)
		return d
	case rare:
		d.drawOwnTable(r)
		return d
	case r.oneIn(8):
		d.drawFault(r)
		return d
	}
	d.strategy = pick(r, microbatch, microbatch, appends, deleteInsert, deleteInsert, merge, merge)
	d.drawColumn(r)
	d.drawKey(r)
	d.drawExtras(r)
	// A reader's partition is only defined if its parent's rows stay in their windows.
	if d.hasTimeColumn() && !d.sharesKeys() && r.oneIn(3) {
		d.reader = pick(r, totalsReader, totalsReader, copyReader)
		d.readsBefore = r.IntN(2)
	}
	return d
}

func (d *design) drawColumn(r dice) {
	types := []columnType{timestampColumn, timestamptzColumn}
	if d.grain == "day" {
		types = append(types, dateColumn)
	}
	if d.strategy != microbatch {
		types = append(types, timestampColumn, textColumn, noColumn)
	}
	d.column = pick(r, types...)
}

// drawKey draws among the keys that dbt accepts for the strategy.
func (d *design) drawKey(r dice) {
	if d.strategy == appends || (d.strategy == microbatch && d.adapter == "duckdb") {
		return
	}
	keys := []keyKind{idKey, idKey, customerKey, customerKey, customerKey, nullNameKey, nullListKey}
	if d.column != noColumn {
		keys = append(keys, slotKey, slotKey, slotAndCustomerKey)
	}
	if d.strategy != microbatch {
		keys = append(keys, noKey)
	}
	if d.strategy == deleteInsert {
		keys = append(keys, nullTextKey)
	}
	d.key = pick(r, keys...)
}

func (d *design) drawExtras(r dice) {
	varDriven := d.strategy != microbatch
	keyHasSlot := d.key == slotKey || d.key == slotAndCustomerKey
	d.looksBack = varDriven && (d.key == idKey || keyHasSlot) && r.oneIn(4)
	d.declaresWrites = varDriven && d.hasTimeColumn() && r.oneIn(4)
	d.exactTimes = d.hasTimeColumn() && d.column != dateColumn && !keyHasSlot && d.key != customerKey && r.oneIn(2)
	d.branches = !d.looksBack && r.oneIn(3)
	// With shared keys, a predicate makes even the in-order build double them.
	if (d.key != noKey || !varDriven) && !d.sharesKeys() && r.oneIn(5) {
		d.hiddenBelow = r.between(1, d.partitions)
	}
	if r.oneIn(2) {
		return
	}
	hooks := []hookKind{harmlessHooks, clearsSomethingElse, fragilePreHook, fragilePostHook}
	if varDriven && d.hasTimeColumn() && !d.sharesKeys() {
		hooks = append(hooks, clearsOwnPartition, clearsOwnPartition)
	}
	d.hook = pick(r, hooks...)
}

func (d *design) drawStrays(r dice) {
	d.strays = true
	d.strategy = pick(r, merge, deleteInsert)
	d.key = idKey
	d.column = pick(r, timestampColumn, timestamptzColumn)
	d.declaresWrites = r.oneIn(2)
}

func (d *design) drawFault(r dice) {
	d.fault = pick(r, inclusiveEnd, coarseKey, splitDays, textEventTime)
	d.strategy = deleteInsert
	d.key = slotKey
	d.column = timestampColumn
	switch d.fault {
	case inclusiveEnd:
		d.declaresWrites = r.oneIn(2)
	case coarseKey:
		d.grain = "hour"
	case splitDays:
		d.strategy = microbatch
		d.grain = "day"
		d.column = dateColumn
		d.zone = "Asia/Tokyo"
	case textEventTime:
		d.strategy = microbatch
		d.grain = "day"
		d.column = textColumn
		d.key = idKey
	}
	if d.strategy == microbatch && d.adapter == "duckdb" {
		d.key = noKey
	}
}
