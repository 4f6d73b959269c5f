package check

import (
	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// modelSQL is what is known of a model's SQL.
type modelSQL struct {
	windows [2]partition.Window
	// written holds the trials' writes. Each may be without a SELECT.
	written [2]*project.SQL
	// known says that query is dbt's SQL. Otherwise it is a sketch.
	known    bool
	query    *lineage.Query
	second   *lineage.Query // of the second trial; nil unless known
	firstRun *lineage.Query // nil if it is not known
	// loadsHistory says that a first run is the same whichever partition it is called for.
	loadsHistory bool
}

func (s *checkedModel) readSQL() *modelSQL {
	sql := &modelSQL{windows: s.TrialWindows()}
	for i := range sql.windows {
		sql.written[i] = s.compile(project.Request{Window: sql.windows[i]})
	}
	if first := s.compile(project.Request{Window: sql.windows[0], FirstRun: true}); first.Select != "" && first.Select != sql.written[0].Select {
		sql.firstRun = s.Parse(first.Select)
		sql.loadsHistory = first.Select == s.compile(project.Request{Window: sql.windows[1], FirstRun: true}).Select
	}
	sql.known = sql.written[0].Select != "" && sql.written[1].Select != ""
	if !sql.known {
		sql.query, _ = s.Sketch(s.Node)
		return sql
	}
	sql.query = s.Parse(sql.written[0].Select)
	sql.second = s.Parse(sql.written[1].Select)
	sql.query.Varying = sql.query.WordsMissingFrom(sql.second)
	return sql
}

func (s *checkedModel) compile(request project.Request) *project.SQL {
	sql, err := s.Compile(request)
	// checkWrite reports what is wrong with the config, on any route.
	if err != nil && sql.Select == "" {
		s.reportError(err, manifest.Place{})
	}
	return sql
}

// placeOf returns the first place that find gives in the model, its ephemeral parents or its macros.
func (s *checkedModel) placeOf(find func(source string) int) manifest.Place {
	for _, node := range lineage.Inlined(s.Node) {
		source, _ := node.RawCode()
		if at := find(manifest.WithoutComments(source)); at >= 0 {
			return s.places.InSource(node, at)
		}
	}
	for _, macro := range s.Partitioned.Reach.Macros {
		if at := find(manifest.WithoutComments(macro.Source)); at >= 0 && macro.Package == s.project.ProjectName {
			return s.places.InMacro(macro, at)
		}
	}
	return s.places.InSource(s.Node, 0)
}

func (s *checkedModel) placeOfMention(parent *manifest.Node) manifest.Place {
	return s.placeOf(func(source string) int { return lineage.MentionOf(parent, source) })
}
