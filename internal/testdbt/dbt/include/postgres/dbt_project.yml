# dbtpart knows an adapter's macros by this name.
name: dbt_postgres
version: "1.0.0"
config-version: 2
# As a parent adapter, the shared macros would add a dispatch prefix that the real adapter lacks.
macro-paths: [macros, ../standin/macros]
