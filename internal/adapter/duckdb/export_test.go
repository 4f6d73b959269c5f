package duckdb

const IsBuiltIn = isBuiltIn
