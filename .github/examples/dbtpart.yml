# Copy this to .github/workflows/ in a dbt project's repository, and set the two values under env.
# dbt only parses, so its profile may hold placeholders in place of a login.
name: dbtpart

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: dbtpart-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  PROJECT: . # the folder that holds dbt_project.yml and profiles.yml
  ADAPTER: dbt-postgres

jobs:
  review:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2 # the merge of the pull request, and its base
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - uses: actions/setup-go@v7
        with:
          go-version: stable
          cache: false

      - name: Install dbt and dbtpart
        run: |
          pip install dbt-core "$ADAPTER"
          CGO_ENABLED=0 go install github.com/dbtpart/dbtpart/cmd/dbtpart@latest

      - name: Compare with the base
        run: |
          base="$RUNNER_TEMP/base"
          git worktree add --detach "$base" HEAD^1
          for dir in "$base/$PROJECT" "$PROJECT"; do
            (cd "$dir" && dbt deps)
          done
          # Exit code 1 is a finding or a difference, and 2 an error.
          dbtpart check --parse --project-dir "$base/$PROJECT" > /dev/null || [ $? = 1 ]
          dbtpart diff --parse --project-dir "$PROJECT" --state "$base/$PROJECT/target" \
            --output markdown > "$RUNNER_TEMP/diff.md" || [ $? = 1 ]
          cat "$RUNNER_TEMP/diff.md" >> "$GITHUB_STEP_SUMMARY"

      - name: Post the diff, or update the earlier comment
        # A fork's token cannot comment. The run's summary has the diff.
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          issues="repos/$GITHUB_REPOSITORY/issues"
          id=$(gh api --paginate "$issues/$NUMBER/comments" --jq \
            '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- dbtpart diff -->"))) | .id' | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field "body=@$RUNNER_TEMP/diff.md"
          elif ! grep -q '^No difference' "$RUNNER_TEMP/diff.md"; then
            gh api --silent "$issues/$NUMBER/comments" --field "body=@$RUNNER_TEMP/diff.md"
          fi

      - name: Check
        run: dbtpart check --project-dir "$PROJECT" --output github
