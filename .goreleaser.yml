version: 2

project_name: dbtpart

before:
  hooks:
    - sh -c 'mkdir -p completions && echo "*" > completions/.gitignore'
    - >-
      sh -c 'for pair in bash:dbtpart.bash zsh:_dbtpart fish:dbtpart.fish powershell:dbtpart.ps1;
      do CGO_ENABLED=0 go run ./cmd/dbtpart completion "${pair%:*}" > "completions/${pair#*:}" || exit; done'

builds:
  - main: ./cmd/dbtpart
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # Windows and small containers have no time zone database.
    tags: [timetzdata]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README*
      - completions/*dbtpart*

checksum:
  name_template: checksums.txt

changelog:
  sort: asc

release:
  github:
    owner: dbtpart
    name: dbtpart
  prerelease: auto

homebrew_casks:
  - repository:
      owner: dbtpart
      name: homebrew-tap
      token: "{{ .Env.HOMEBREW_TAP_TOKEN }}"
    # A release does not wait for the tap: without its token, the cask is only written to dist/.
    skip_upload: '{{ if isEnvSet "HOMEBREW_TAP_TOKEN" }}auto{{ else }}true{{ end }}'
    homepage: https://github.com/dbtpart/dbtpart
    description: Each time partition's SQL for a dbt project, as dbt would write it
    url:
      template: "https://github.com/dbtpart/dbtpart/releases/download/{{ .Tag }}/{{ .ArtifactName }}"
    completions:
      bash: completions/dbtpart.bash
      zsh: completions/_dbtpart
      fish: completions/dbtpart.fish
    hooks:
      post:
        # The binary is not notarized, and macOS would refuse to start it.
        install: |
          if OS.mac?
            system_command "/usr/bin/xattr", args: ["-dr", "com.apple.quarantine", "#{staged_path}/dbtpart"]
          end
