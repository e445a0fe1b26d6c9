#!/bin/sh
# Run from the repository's root, by `make demo`.
set -eu
scratch=$(mktemp -d)
export BELAY_HOME="$scratch/home" PATH="$PWD/bin:$PATH"
mkdir "$BELAY_HOME" "$scratch/project"
cp examples/demo/config.yaml "$BELAY_HOME"
cd "$scratch/project"

mkfifo ../address ../to-belay
demo-model >../address &
model=$!
trap 'belay sessions stop all >/dev/null; kill $model; rm -rf "$scratch"' EXIT
read -r DEMO_MODEL <../address
export DEMO_MODEL

# await runs a command until it succeeds, for a minute at most.
await() {
	for _ in $(seq 300); do
		"$@" && return
		sleep 0.2
	done
	echo "the demo has failed, waiting for: $*" >&2
	exit 1
}
prints() { belay "$1" | grep -q "$2"; }
show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

echo '# 1. A goal ends only when its check passes. The model is a script, which claims too early that it is done.'
echo 'hello, wrold' >greeting.txt
printf 'test:\n\tgrep world greeting.txt\n' >Makefile
git init -q
printf '\n$ id=$(belay run --detach --worktree --until "make test" "Mend the greeting")\n'
id=$(belay run --detach --worktree --until "make test" "Mend the greeting")
show belay sessions wait "$id"
show belay sessions merge "$id"
show cat greeting.txt
belay sessions delete "$id"

printf '\n# 2. A turn outlives its editor. This shell is the editor.\n'
printf '\n$ belay acp --keep-working\n'
belay acp --keep-working <../to-belay >../from-belay &
agent=$!
exec 3>../to-belay
request() { printf '{"jsonrpc":"2.0","id":"%s","method":"%s","params":%s}\n' "$1" "$1" "$2" >&3; }
request initialize '{"protocolVersion":1}'
request session/new "{\"cwd\":\"$PWD\"}"
await grep -q sessionId ../from-belay
session=$(sed -n 's/.*"sessionId":"\([^"]*\)".*/\1/p' ../from-belay | head -n 1)
request session/prompt "{\"sessionId\":\"$session\",\"prompt\":[{\"type\":\"text\",\"text\":\"Count primes, then leave me a note\"}]}"
await prints tasks 'second [1-5]'

show kill -9 $agent
wait $agent 2>/dev/null || true
show belay sessions
await prints sessions idle
show belay sessions
show cat done.txt

printf '\n# 3. A job outlives belay itself.\n'
printf '\n$ belay run "/tool jobs__primes {}"\n'
belay run '/tool jobs__primes {}' &
agent=$!
await prints tasks 'second [2-8] of 8'
show kill -9 $agent
wait $agent 2>/dev/null || true
session=$(belay tasks | awk 'NR == 2 { print $3 }')
show belay run --resume "$session" '/tasks wait'
