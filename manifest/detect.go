package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// Detector tells which models are partitioned, and how.
type Detector struct {
	project *Project
	shared  func() []gjson.Result // the blocks of meta that many models carry
}

func newDetector(p *Project) *Detector {
	shared := func() []gjson.Result { return sharedBlocks(p.Nodes) }
	return &Detector{project: p, shared: sync.OnceValue(shared)}
}

// Partitioned returns the project's partitioned models, in the order of their IDs.
func (d *Detector) Partitioned() []*Partitioned {
	models := make([]*Partitioned, len(d.project.Nodes))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, node := range d.project.Nodes {
		if node.Kind != "model" || node.IsEphemeral() {
			continue
		}
		meta, marked := node.Meta(), isMarked(node)
		if meta.Type == gjson.False || meta.Get("enabled").Type == gjson.False || (!marked && node.Materialized != "incremental") {
			continue
		}
		group.Go(func() error {
			model := &Partitioned{Node: node, Reach: d.project.Reaches.Of(node)}
			if marked || slices.Contains(model.Reach.Vars, DefaultVar) || d.readsBlock(model, meta) {
				if err := d.describe(model); err != nil {
					model.Err = d.project.Files.Errorf(node, "%w", err)
				}
				models[i] = model
			}
			return nil
		})
	}
	_ = group.Wait()
	return slices.DeleteFunc(models, func(model *Partitioned) bool { return model == nil })
}

// isMarked reports whether a model's config settles that it is partitioned, or that it is not.
func isMarked(node *Node) bool {
	meta, tags := node.Meta(), node.Tags()
	return (meta.Exists() && !isShared(meta)) || node.IsMicrobatch() || slices.Contains(tags, "partitioned") || slices.Contains(tags, "microbatch")
}

func (d *Detector) describe(model *Partitioned) error {
	declared, err := d.declaredFor(model)
	if err != nil {
		return err
	}
	model.Microbatch = model.IsMicrobatch()
	model.Column = cmp.Or(declared.Column, inferColumn(model.Node))
	model.RunAtColumn = cmp.Or(declared.RunAtColumn, DefaultRunAtColumn)
	model.Writes = declared.Writes
	if model.Microbatch {
		err = scheduleMicrobatch(model, declared)
	} else {
		err = d.scheduleByVars(model, declared)
	}
	if err != nil {
		return err
	}
	if err = d.bindVars(model, declared); err == nil {
		err = cmp.Or(d.project.Spelling.refuseMisspeltInputs(model), requireDistinctValues(model))
	}
	model.Repeatable, model.Watch = declared.Repeatable, declared.Watch
	// A warehouse that expires partitions ends the history by itself.
	model.Keep = *cmp.Or(declared.Keep, &partition.Age{Count: int(model.Config.Get("partition_expiration_days").Int()), Unit: partition.Day})
	return errors.Join(err, resolveReads(model, declared), resolveBatchable(model, declared), d.project.Spelling.checkTestMeta(model.Node))
}

func resolveBatchable(model *Partitioned, declared meta) error {
	model.Batchable = declared.Batchable
	namesEnd := func(binding Binding) bool { return binding.Format.NamesEnd() }
	if bindings := slices.Concat(model.Vars, model.Env); model.Batchable && len(bindings) > 0 && !slices.ContainsFunc(bindings, namesEnd) {
		return errors.New("meta.dbtpart.batchable needs a var that says where the window ends; add one with {end} or {last} to meta.dbtpart.vars")
	}
	return nil
}

// requireDistinctValues refuses vars under which two partitions would be the same write.
func requireDistinctValues(model *Partitioned) error {
	if model.Microbatch {
		return nil
	}
	bindings := slices.Concat(model.Vars, model.Env)
	var formats []partition.Format
	for _, binding := range bindings {
		formats = append(formats, binding.Format)
	}
	together := partition.Join(formats...)
	if !together.TellsApart(model.Calendar) {
		return fmt.Errorf("its grain is %s, but %s is %s, the same from one %[1]s to the next; declare a coarser meta.dbtpart.grain or a finer format",
			model.Grain, bindings[0].Name, bindings[0].Format)
	}
	if first, second, repeats := together.Repeats(model.Calendar); repeats {
		usual := partition.DefaultFormat(model.Grain)
		return fmt.Errorf("%s gives %q for both %s and %s; declare a format that names one %s, such as %s",
			together, together.Spell(first), usual.Spell(first), usual.Spell(second), model.Grain, usual)
	}
	return nil
}

func inferColumn(node *Node) string {
	if column := node.EventTime(); column != "" {
		return column
	}
	partitionBy := node.Config.Get("partition_by")
	if partitionBy.IsObject() {
		return partitionBy.Get("field").Str
	}
	if keys := Strings(node.Config.Get("unique_key")); len(keys) == 1 && strings.HasPrefix(strings.ToLower(keys[0]), "_partition") {
		return keys[0]
	}
	if columns := Strings(partitionBy); len(columns) == 1 {
		return columns[0]
	}
	return ""
}

func scheduleMicrobatch(model *Partitioned, declared meta) (err error) {
	config := model.Config
	if model.Grain, err = partition.ParseGrain(config.Get("batch_size").Str); err != nil {
		return fmt.Errorf("batch_size: %w", err)
	}
	switch {
	case declared.Grain != "" && !strings.EqualFold(declared.Grain, string(model.Grain)):
		return fmt.Errorf("meta.dbtpart.grain is %s, but dbt cuts this model by its batch_size, %s; remove grain", declared.Grain, model.Grain)
	case declared.Timezone != "" && declared.Timezone != "UTC":
		return errors.New("dbt cuts a microbatch model's batches in UTC; remove meta.dbtpart.timezone")
	case declared.Begin != "" || declared.Lookback != nil:
		return errors.New("a microbatch model takes begin and lookback from its dbt config; remove them from meta.dbtpart")
	}
	model.Lookback = 1
	if lookback := config.Get("lookback"); lookback.Type != gjson.Null {
		model.Lookback = int(lookback.Int())
	}
	model.Begin, err = parseBegin(config.Get("begin").String())
	return err
}

// parseBegin reads the clock of begin as UTC, whatever offset it carries, as dbt does.
func parseBegin(text string) (time.Time, error) {
	begin, err := partition.ParseMoment(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("begin: %w", err)
	}
	_, offset := begin.Time.Zone()
	return begin.Time.Add(time.Duration(offset) * time.Second).UTC(), nil
}

var grainSuffixes = map[string]partition.Grain{
	"hourly": partition.Hour, "daily": partition.Day, "weekly": partition.Week, "monthly": partition.Month, "yearly": partition.Year,
}

func inferGrain(model *Partitioned) string {
	names := []string{model.Column}
	if keys := Strings(model.Config.Get("unique_key")); len(keys) == 1 {
		names = append(names, keys[0])
	}
	for _, name := range names {
		name = strings.ToLower(strings.Trim(name, "\"`"))
		if grain := grainSuffixes[name[strings.LastIndex(name, "_")+1:]]; grain != "" {
			return string(grain)
		}
	}
	if size := model.Config.Get("batch_size").Str; size != "" {
		return size
	}
	// insert_overwrite replaces physical partitions, so a run can cover no less than one.
	if by := model.Config.Get("partition_by"); by.IsObject() && !by.Get("range").Exists() &&
		model.Config.Get("incremental_strategy").Str == "insert_overwrite" {
		return cmp.Or(by.Get("granularity").Str, string(partition.Day))
	}
	return ""
}

func (d *Detector) scheduleByVars(model *Partitioned, declared meta) (err error) {
	grain := cmp.Or(declared.Grain, inferGrain(model))
	if grain == "" {
		return fmt.Errorf("its grain cannot be told; add to its config, with hour, day, week, month or year: %s", d.suggestMeta(model, declared))
	}
	if model.Grain, err = partition.ParseGrain(grain); err != nil {
		return fmt.Errorf("meta.dbtpart.grain: %w", err)
	}
	if declared.Timezone != "" {
		if model.Zone, err = time.LoadLocation(declared.Timezone); err != nil || declared.Timezone == "Local" {
			return fmt.Errorf("meta.dbtpart.timezone: %q is not an IANA zone such as America/New_York", declared.Timezone)
		}
		_, january := time.Date(2024, time.January, 1, 0, 0, 0, 0, model.Zone).Zone()
		if _, july := time.Date(2024, time.July, 1, 0, 0, 0, 0, model.Zone).Zone(); model.Grain == partition.Hour && (january-july)%3600 != 0 {
			return fmt.Errorf("meta.dbtpart.timezone: the clock of %s moves by part of an hour, so its hours overlap; use UTC", declared.Timezone)
		}
	}
	for model.WeekStart = time.Sunday; !strings.EqualFold(model.WeekStart.String(), cmp.Or(declared.WeekStart, "monday")); model.WeekStart++ {
		if model.WeekStart == time.Saturday {
			return fmt.Errorf("meta.dbtpart.week_start: %q is not a day of the week", declared.WeekStart)
		}
	}
	if declared.Lookback != nil {
		model.Lookback = *declared.Lookback
	}
	if text := cmp.Or(declared.Begin, model.Config.Get("begin").Str); text != "" {
		begin, err := partition.ParseMoment(text)
		if err != nil {
			return fmt.Errorf("meta.dbtpart.begin: %w", err)
		}
		model.Begin = begin.In(model.Location())
	}
	return nil
}

func (d *Detector) bindVars(model *Partitioned, declared meta) (err error) {
	if model.Vars, err = parseBindings("vars", declared.Vars, model.Grain); err != nil {
		return err
	}
	if model.Env, err = parseBindings("env", declared.Env, model.Grain); err != nil {
		return err
	}
	readsDefault := slices.Contains(model.Reach.Vars, DefaultVar)
	if _, isDeclared := declared.Vars[DefaultVar]; readsDefault && !isDeclared {
		format, err := d.defaultVarFormat(model)
		model.Vars = append(model.Vars, Binding{DefaultVar, format})
		return err
	}
	_, hasSource := model.RawCode()
	if len(model.Vars)+len(model.Env) > 0 || model.Microbatch {
		return nil
	} else if !hasSource || model.IsPython() {
		model.Vars = []Binding{{DefaultVar, partition.DefaultFormat(model.Grain)}}
		return nil
	}
	return fmt.Errorf("it does not read var('%s'), so the var that names its partition cannot be told; add to its config: %s",
		DefaultVar, d.suggestMeta(model, declared))
}

// defaultVarFormat adopts the spelling that dbt was given, if it was given one.
func (d *Detector) defaultVarFormat(model *Partitioned) (partition.Format, error) {
	var given string
	if d.project.Invocation != nil {
		given = text(at(d.project.Invocation.Vars, DefaultVar))
	}
	given = cmp.Or(text(at(d.project.UserVars, DefaultVar)), given)
	projectDefault, _ := d.project.Vars.Lookup(model.Package, DefaultVar)
	format, err := partition.InferFormat(cmp.Or(given, text(projectDefault)), model.Grain)
	switch {
	case err == nil:
		return format, nil
	case given == "": // a default in dbt_project.yml is often a dummy that only lets dbt parse
		return partition.DefaultFormat(model.Grain), nil
	}
	return format, fmt.Errorf("dbt was given %s: %q, and that spelling cannot be adopted: %w; add to its config the format that fits, such as meta={'dbtpart': {'vars': {'%s': '%s'}}}",
		DefaultVar, given, err, DefaultVar, partition.GuessFormat(given, model.Grain))
}

func resolveReads(model *Partitioned, declared meta) error {
	if len(declared.Reads) == 0 {
		return nil
	}
	model.Reads = map[*Node]partition.Margin{}
	ancestors := Ancestors(model.Node)
	for name, margin := range declared.Reads {
		found := false
		for _, node := range ancestors {
			if name == node.Name || name == node.Label || name == node.Field("source_name").Str+"."+node.Name {
				model.Reads[node], found = margin, true
			}
		}
		if !found {
			return fmt.Errorf("meta.dbtpart.reads names %s, which is not a model or source that it reads", name)
		}
	}
	return nil
}

// Ancestors returns everything upstream of a node, nearest first.
func Ancestors(node *Node) []*Node {
	return walkGraph([]*Node{node}, -1, func(n *Node) []*Node { return n.Parents })
}
