package manifest

import (
	"slices"

	"github.com/tidwall/gjson"
)

// enabledAuto marks a block that a project or a folder hands to all its models.
// It makes only those partitioned that are incremental and read one of its vars.
const enabledAuto = "auto"

func isShared(raw gjson.Result) bool { return raw.Get("enabled").Str == enabledAuto }

// sharedBlocks returns each distinct shared block that a model carries.
func sharedBlocks(nodes []*Node) (blocks []gjson.Result) {
	for _, node := range nodes {
		if node.Kind != "model" {
			continue
		}
		if raw := node.Meta(); isShared(raw) && !slices.ContainsFunc(blocks, func(other gjson.Result) bool { return other.Raw == raw.Raw }) {
			blocks = append(blocks, raw)
		}
	}
	return blocks
}

// readsBlock reports whether a model, or a view under it, reads a var or an environment variable that a block declares.
func (d *Detector) readsBlock(model *Partitioned, block gjson.Result) bool {
	declared, err := readMeta(block, meta{})
	if err != nil || len(declared.Vars)+len(declared.Env) == 0 {
		return err != nil // so that the mistake is reported
	}
	return slices.ContainsFunc(d.project.Reaches.ThroughViews(model.Node, model.Reach), func(reach *Reach) bool {
		return slices.ContainsFunc(reach.Vars, func(name string) bool { return declared.Vars[name] != "" }) ||
			slices.ContainsFunc(reach.Envs, func(name string) bool { return declared.Env[name] != "" })
	})
}

// declaredFor returns the meta.dbtpart that applies to a model. dbt lets a model's own block
// replace a shared one whole, so one that names no vars is laid over the shared block whose vars it reads.
func (d *Detector) declaredFor(model *Partitioned) (meta, error) {
	own := model.Meta()
	if isShared(own) {
		return d.shareOf(model, own)
	}
	if !own.IsObject() || own.Get("vars").Exists() || own.Get("env").Exists() {
		return readMeta(own, meta{})
	}
	read := slices.DeleteFunc(slices.Clone(d.shared()), func(block gjson.Result) bool { return !d.readsBlock(model, block) })
	if len(read) != 1 {
		return readMeta(own, meta{})
	}
	base, err := d.shareOf(model, read[0])
	if err != nil {
		return base, err
	}
	return readMeta(own, base)
}

// shareOf returns what applies to a model of a block that many share.
func (d *Detector) shareOf(model *Partitioned, block gjson.Result) (meta, error) {
	declared, err := readMeta(block, meta{})
	if !d.readsBlock(model, block) {
		declared.Vars, declared.Env = nil, nil
	}
	if model.IsMicrobatch() { // dbt's config says the rest
		return meta{Vars: declared.Vars, Env: declared.Env, RunAtColumn: declared.RunAtColumn}, err
	}
	return declared, err
}
