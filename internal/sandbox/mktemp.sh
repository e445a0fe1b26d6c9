#!/bin/sh
# Without a template, macOS's mktemp ignores $TMPDIR for a folder that the sandbox closes.
# A script that misses the failure then works, and cleans up, in the project. So this adds a template.
flags= prefix=tmp
while getopts :dqut: option; do
	case $option in
	d | q | u) flags="$flags -$option" ;;
	t) prefix=$OPTARG ;;
	*) exec /usr/bin/mktemp "$@" ;;
	esac
done
[ "$OPTIND" -le $# ] && exec /usr/bin/mktemp "$@"
exec /usr/bin/mktemp $flags "${TMPDIR:-/tmp}/$prefix.XXXXXXXXXX"
