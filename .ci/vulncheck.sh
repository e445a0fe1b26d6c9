#!/bin/sh
# Runs the govulncheck that its arguments name, and fails on a finding that is not known to be harmless.
set -u

# GO-2026-6911: mcp-go's default HTTP client follows redirects with its headers. belay gives it a
# client of its own (TestRedirectsStayInTheOrigin), and the record names no version with a fix.
harmless='GO-2026-6911'

report=$("$@" ./...)
status=$?
printf '%s\n' "$report"
[ $status = 3 ] || exit $status # 3 is for findings

if printf '%s\n' "$report" | grep '^Vulnerability #' | grep -Evw "$harmless"; then
	exit 1
fi
echo "Each finding is known to be harmless; $0 says why."
