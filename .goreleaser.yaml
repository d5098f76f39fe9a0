version: 2
project_name: sluice

builds:
  - main: ./cmd/sluice
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w
      - -X github.com/sluice/sluice/internal/cli.version={{ .Version }}
      - -X github.com/sluice/sluice/internal/cli.date={{ .CommitDate }}
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files:
      - LICENSE
      - README*
      - CHANGELOG.md
      - config/**.yaml
      - config/**.sql
      - deploy/*.yaml
      - deploy/*.json
      - docs/**.md
      - docs/**.png

checksum:
  name_template: checksums.txt

changelog:
  disable: true # CHANGELOG.md is the one to read

release:
  github: { owner: sluice, name: sluice }
