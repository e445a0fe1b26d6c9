version: 2
project_name: belay

builds:
  - main: ./cmd/belay
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    tags: [grpcnotrace] # see the Makefile
    ldflags: ["-s -w -X github.com/belay/belay/internal/config.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, docs/*]

checksum:
  name_template: checksums.txt
