# Each hook comes twice: built from this repository with Go, and using the dbtpart on PATH.
# They run whenever a commit is made, since a deleted file changes a project too, and matches no pattern.
- id: dbtpart-check
  name: dbtpart check
  description: Find the mistakes that make partitioned dbt models wrong or costly.
  entry: dbtpart check --parse
  language: golang
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: dbtpart-snapshot
  name: dbtpart snapshot
  description: Require the committed snapshot of each partition's SQL to be current.
  entry: dbtpart diff --parse --snapshot dbtpart_snapshot
  language: golang
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: dbtpart-check-system
  name: dbtpart check
  description: As dbtpart-check, with the dbtpart that is installed.
  entry: dbtpart check --parse
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: dbtpart-snapshot-system
  name: dbtpart snapshot
  description: As dbtpart-snapshot, with the dbtpart that is installed.
  entry: dbtpart diff --parse --snapshot dbtpart_snapshot
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
