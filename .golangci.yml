version: "2"

run:
  build-tags: [interop, realmodel, zed]
  relative-path-mode: gomod

linters:
  default: none
  enable:
    - depguard
    - errcheck
    - errorlint
    - gocognit
    - gocritic
    - govet
    - ineffassign
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unused

  settings:
    gocognit:
      min-complexity: 30

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: blank-imports
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming

    # Imports point one way:
    # cmd → acpserver → agent → {model, mcp, coding, permission, store} → tool → session
    depguard:
      rules:
        acp-sdk:
          list-mode: lax
          files: ["$all", "!${base-path}/acpserver/**", "!${base-path}/internal/testkit/**"]
          deny:
            - pkg: github.com/coder/acp-go-sdk
              desc: only acpserver speaks ACP
        fantasy:
          list-mode: lax
          files: ["$all", "!${base-path}/internal/model/**"]
          deny:
            - pkg: charm.land/fantasy
              desc: only internal/model knows the providers
        test-kit:
          list-mode: lax
          files: ["!$test", "!${base-path}/internal/testkit/**"]
          deny:
            - pkg: github.com/belay/belay/internal/testkit
              desc: the kit is for tests
        below-acpserver:
          list-mode: lax
          files: ["!$test", "!${base-path}/cmd/**", "!${base-path}/acpserver/**", "!${base-path}/examples/**"]
          deny:
            - pkg: github.com/belay/belay/acpserver
              desc: only commands import acpserver
        below-agent:
          list-mode: lax
          files: ["!$test", "!${base-path}/cmd/**", "!${base-path}/acpserver/**", "!${base-path}/internal/ui/terminal/**", "!${base-path}/agent/**", "!${base-path}/examples/**"]
          deny:
            - pkg: github.com/belay/belay/agent
              desc: agent imports this package, not the reverse
        through-agent:
          list-mode: lax
          files: ["${base-path}/acpserver/**", "!$test"]
          deny:
            - pkg: github.com/belay/belay/internal/model
              desc: acpserver reaches these through agent
            - pkg: github.com/belay/belay/internal/mcp
              desc: acpserver reaches these through agent
            - pkg: github.com/belay/belay/internal/tools/coding
              desc: acpserver reaches these through agent
            - pkg: github.com/belay/belay/internal/permission
              desc: acpserver reaches these through agent
            - pkg: github.com/belay/belay/internal/journal/store
              desc: acpserver reaches these through agent
        below-the-parts:
          list-mode: lax
          files: ["${base-path}/tool/**", "${base-path}/session/**"]
          deny:
            - pkg: github.com/belay/belay/internal/model
              desc: tool and session lie below this package
            - pkg: github.com/belay/belay/internal/mcp
              desc: tool and session lie below this package
            - pkg: github.com/belay/belay/internal/tools/coding
              desc: tool and session lie below this package
            - pkg: github.com/belay/belay/internal/permission
              desc: tool and session lie below this package
            - pkg: github.com/belay/belay/internal/journal/store
              desc: tool and session lie below this package
        session:
          list-mode: lax
          files: ["${base-path}/session/**", "!$test"]
          deny:
            - pkg: github.com/belay/belay
              desc: session imports nothing of belay's

  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
