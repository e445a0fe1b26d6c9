#!/bin/sh
# Run from the repository's root, by `make demo`.
set -eu
BELAY_HOME=$(mktemp -d)
export BELAY_HOME
trap 'rm -rf "$BELAY_HOME"' EXIT
cp examples/demo/config.yaml "$BELAY_HOME"

echo '$ belay run "/tool jobs__primes {}"'
bin/belay run '/tool jobs__primes {}' &
belay=$!
until bin/belay tasks | grep -q 'second [2-8]'; do
	kill -0 $belay # else the demo has failed
	sleep 1
done

printf '\n$ kill -9 %s\n' $belay
kill -9 $belay
wait $belay 2>/dev/null || true
sleep 2

session=$(bin/belay tasks | awk 'NR == 2 { print $3 }')
printf '\n$ belay run --resume %s "/tasks wait"\n' "$session"
bin/belay run --resume "$session" '/tasks wait'
