package main

import (
	"fmt"
	"strings"
)

const (
	grownModels = 2000
	// Every tenth model is hourly, and the nine after it are a chain of views.
	hourlyEvery  = 10
	hourlyModels = grownModels / hourlyEvery
	measures     = 30
)

// hourlyShapes are the files of projects/hourly, in the order in which models take them.
var hourlyShapes = []struct{ file, key string }{
	{"var_cast.sql", "impression_id"}, {"var_date_math.sql", "_partition_hourly"},
	{"var_in_macro.sql", "impression_id"}, {"microbatch.sql", "impression_id"},
}

func modelName(n int) string { return fmt.Sprintf("m%05d", n) }

// grown returns a project of so many models, each with two tests.
func (b *bench) grown(models int) (*dbtProject, error) {
	content, shapes := templateFiles("common", "grown"), templateFiles("hourly")
	for n := range models {
		shape := hourlyShapes[n/hourlyEvery%len(hourlyShapes)]
		sql, key, columns := shapes[shape.file], shape.key, ""
		if n%hourlyEvery != 0 {
			key = "impression_id"
			sql, columns = view(n)
		}
		file := "models/grown/" + modelName(n)
		content[file+".sql"] = sql
		content[file+".yml"] = fmt.Sprintf("version: 2\nmodels:\n  - name: %s\n    columns:\n      - {name: %s, data_tests: [not_null, unique]}\n%s",
			modelName(n), key, columns)
	}
	return b.dbtProject(fmt.Sprint("grown", models), content)
}

// view returns a view's SQL, and the YAML that describes its columns.
func view(n int) (sql, columns string) {
	parent := modelName(n - 1)
	if n%hourlyEvery == 1 {
		parent = "impressions"
	}
	var selected, described strings.Builder
	for c := range measures {
		fmt.Fprintf(&selected, ",\n    length(impression_id) + %d as measure_%[1]d", c)
		fmt.Fprintf(&described, "      - {name: measure_%d, description: Measure %[1]d of %s.}\n", c, modelName(n))
	}
	return fmt.Sprintf("{{ config(materialized='view') }}\nselect impression_id%s\nfrom {{ ref('%s') }}\n", &selected, parent), described.String()
}

// hourlyNames are the partitioned models of a project of grownModels.
func hourlyNames() (names []string) {
	for n := 0; n < grownModels; n += hourlyEvery {
		names = append(names, modelName(n))
	}
	return names
}

// loadImpressions makes the tables that the hourly models read.
const loadImpressions = `
	create table raw.impression_log as
	select 'imp-' || n as impression_id, n % 5 as campaign_id, 'web'::text as channel,
		at as impression_at, date_trunc('hour', at) as _partition_hourly
	from generate_series(0, 4319) as n, lateral (select timestamp '2022-12-01' + n * interval '1 minute') as moment (at);
	create table analytics.impressions as select * from raw.impression_log`
