version: "2"

run:
  build-tags: [cluster, interop, realmodel, zed]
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

    # The layers of docs/architecture.md, from the top. A package imports those of its
    # own layer and below. An entry under deny covers the packages nested in it too.
    depguard:
      rules:
        host:
          list-mode: lax
          files:
            - "!$test"
            - "!${base-path}/cmd/**"
            - "!${base-path}/internal/client/**"
            - "!${base-path}/internal/gateway/**"
            - "!${base-path}/internal/host/**"
            - "!${base-path}/internal/ui/chat/**"
          deny:
            - {pkg: github.com/belay/belay/internal/client, desc: the client lies above the host}
            - {pkg: github.com/belay/belay/internal/host, desc: the host lies above acpserver and agent}
        acpserver:
          list-mode: lax
          files:
            - "!$test"
            - "!${base-path}/cmd/**"
            - "!${base-path}/examples/**"
            - "!${base-path}/acpserver/**"
            - "!${base-path}/internal/client/**"
            - "!${base-path}/internal/host/*.go"
          deny:
            - {pkg: github.com/belay/belay/acpserver, desc: only commands and their client and host serve ACP}
        terminal:
          list-mode: lax
          files:
            - "!$test"
            - "!${base-path}/cmd/**"
            - "!${base-path}/internal/ui/chat/**"
            - "!${base-path}/internal/ui/terminal/**"
          deny:
            - {pkg: github.com/belay/belay/internal/ui/chat, desc: only commands draw on a terminal}
            - {pkg: github.com/belay/belay/internal/ui/terminal, desc: only commands draw on a terminal}
        public-api:
          list-mode: lax
          files:
            - "!$test"
            - "!${base-path}/cmd/**"
            - "!${base-path}/examples/**"
            - "!${base-path}/acpserver/**"
            - "!${base-path}/internal/client/**"
            - "!${base-path}/internal/host/**"
            - "!${base-path}/internal/ui/chat/**"
            - "!${base-path}/internal/ui/terminal/**"
            - "!${base-path}/agent/**"
            - "!${base-path}/jobs/**"
            - "!${base-path}/mcp/**"
            - "!${base-path}/internal/testkit/conformance/**"
          deny:
            - {pkg: github.com/belay/belay/agent, desc: the public API lies above this package}
            - {pkg: github.com/belay/belay/jobs, desc: the public API lies above this package}
            - {pkg: github.com/belay/belay/mcp, desc: the public API lies above this package}
        through-engine:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/acpserver/**"
            - "${base-path}/internal/client/**"
            - "${base-path}/internal/host/**"
            - "${base-path}/internal/ui/chat/**"
            - "${base-path}/internal/ui/terminal/**"
          allow:
            - github.com/belay/belay/internal/journal/fold
          deny:
            - {pkg: github.com/belay/belay/internal/consent, desc: a frontend reaches this through the engine}
            - {pkg: github.com/belay/belay/internal/conversation, desc: a frontend reaches this through the engine}
            - {pkg: github.com/belay/belay/internal/engine/calls, desc: a frontend reaches this through the engine}
            - {pkg: github.com/belay/belay/internal/engine/command, desc: a frontend reaches this through the engine}
            - {pkg: github.com/belay/belay/internal/engine/goal, desc: a frontend reaches this through the engine}
            - {pkg: github.com/belay/belay/internal/engine/scope, desc: a frontend reaches this through the engine}
            - {pkg: github.com/belay/belay/internal/journal, desc: a frontend reaches this through the engine}
            - {pkg: github.com/belay/belay/internal/mcp, desc: a frontend reaches this through the engine}
            - {pkg: github.com/belay/belay/internal/model, desc: a frontend reaches this through the engine}
            - {pkg: github.com/belay/belay/internal/permission, desc: a frontend reaches this through the engine}
            - {pkg: github.com/belay/belay/internal/subagent, desc: a frontend reaches this through the engine}
            - {pkg: github.com/belay/belay/internal/tools, desc: a frontend reaches this through the engine}
        engine:
          list-mode: lax
          files:
            - "!$test"
            - "!${base-path}/cmd/**"
            - "!${base-path}/agent/**"
            - "!${base-path}/acpserver/**"
            - "!${base-path}/internal/client/**"
            - "!${base-path}/internal/host/**"
            - "!${base-path}/internal/ui/chat/**"
            - "!${base-path}/internal/ui/terminal/**"
            - "!${base-path}/internal/engine/**"
            - "!${base-path}/internal/consent/**"
            - "!${base-path}/internal/subagent/**"
            - "!${base-path}/internal/tools/builtin/**"
          deny:
            - {pkg: github.com/belay/belay/internal/consent, desc: the engine lies above the services}
            - {pkg: github.com/belay/belay/internal/conversation, desc: the engine lies above the services}
            - {pkg: github.com/belay/belay/internal/engine, desc: the engine lies above the services}
            - {pkg: github.com/belay/belay/internal/subagent, desc: the engine lies above the services}
            - {pkg: github.com/belay/belay/internal/tools/builtin, desc: the engine lies above the services}
        services:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/internal/journal/**"
            - "${base-path}/internal/ui/view/**"
            - "${base-path}/internal/config/*.go"
            - "${base-path}/internal/config/project/**"
            - "${base-path}/internal/config/secrets/**"
            - "${base-path}/internal/config/watch/**"
            - "${base-path}/internal/config/yamlfile/**"
            - "${base-path}/internal/permission/**"
            - "${base-path}/internal/process/**"
            - "${base-path}/internal/job/*.go"
            - "${base-path}/internal/job/params/**"
          deny:
            - {pkg: github.com/belay/belay/internal/config/environment, desc: the services lie above this package}
            - {pkg: github.com/belay/belay/internal/hook, desc: the services lie above this package}
            - {pkg: github.com/belay/belay/internal/sandbox$, desc: the services lie above this package}
            - {pkg: github.com/belay/belay/internal/worktree, desc: the services lie above this package}
            - {pkg: github.com/belay/belay/internal/job/queue, desc: the services lie above this package}
            - {pkg: github.com/belay/belay/internal/job/server, desc: the services lie above this package}
            - {pkg: github.com/belay/belay/internal/mcp, desc: the services lie above this package}
            - {pkg: github.com/belay/belay/internal/model, desc: the services lie above this package}
            - {pkg: github.com/belay/belay/internal/tools, desc: the services lie above this package}
        mcp-parts:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/internal/mcp/*/*.go"
          deny:
            - {pkg: github.com/belay/belay/internal/mcp$, desc: a part does not know the client}
        leaves:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/internal/atomicfile/**"
            - "${base-path}/internal/claudecode/**"
            - "${base-path}/internal/lifetime/**"
            - "${base-path}/internal/fault/**"
            - "${base-path}/internal/logging/**"
            - "${base-path}/internal/paths/**"
            - "${base-path}/internal/protocol/**"
            - "${base-path}/internal/redact/**"
            - "${base-path}/internal/sockets/**"
            - "${base-path}/internal/sqlite/**"
            - "${base-path}/internal/plaintext/**"
            - "${base-path}/internal/tools/arguments/**"
            - "${base-path}/tool/**"
          allow:
            - github.com/belay/belay/internal/atomicfile
            - github.com/belay/belay/internal/lifetime
            - github.com/belay/belay/internal/fault
            - github.com/belay/belay/internal/logging
            - github.com/belay/belay/internal/paths
            - github.com/belay/belay/internal/protocol
            - github.com/belay/belay/internal/redact
            - github.com/belay/belay/internal/sqlite
            - github.com/belay/belay/internal/plaintext
            - github.com/belay/belay/internal/tools/arguments
            - github.com/belay/belay/session
          deny:
            - {pkg: github.com/belay/belay, desc: a leaf imports only leaves}
        session:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/session/**"
          deny:
            - {pkg: github.com/belay/belay, desc: session imports nothing of belay's}
        acp-sdk:
          list-mode: lax
          files:
            - "$all"
            - "!${base-path}/acpserver/**"
            - "!${base-path}/internal/client/**"
            - "!${base-path}/internal/ui/chat/**"
            - "!${base-path}/internal/testkit/**"
          deny:
            - {pkg: github.com/coder/acp-go-sdk, desc: this package does not speak ACP}
        fantasy:
          list-mode: lax
          files:
            - "$all"
            - "!${base-path}/internal/model/**"
          deny:
            - {pkg: charm.land/fantasy, desc: only internal/model knows the providers}
        test-kit:
          list-mode: lax
          files:
            - "!$test"
            - "!${base-path}/internal/testkit/**"
          deny:
            - {pkg: github.com/belay/belay/internal/testkit, desc: the kit is for tests}

  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
