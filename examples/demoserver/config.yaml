# The settings of `make demo`, which runs from the repository's root.
mcpServers:
  demo: {command: bin/demoserver}
