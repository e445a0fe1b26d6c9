#!/bin/sh
# Fails if a package's exported API has changed incompatibly since a release.
# `make api` runs it as: api.sh TOOL_DIR RELEASE PACKAGE...
set -eu
apidiff=$1/apidiff
release=$2
# A release's API never changes, and reading it means compiling the release.
cache=$1/$(git rev-parse --verify --quiet "$release^{commit}") || {
	echo "this clone lacks the release $release; run git fetch --unshallow" >&2
	exit 1
}
shift 2

module=$(go list -m)
source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT
git archive "$release" | tar -x -C "$source"
mkdir -p "$cache"

status=0
for package; do
	if [ ! -d "$source/$package" ]; then
		echo "$package: new since the release"
		continue
	fi
	if [ ! -f "$cache/$package" ]; then
		(cd "$source" && "$apidiff" -w "$cache/$package.$$" "$module/$package")
		mv "$cache/$package.$$" "$cache/$package"
	fi
	# apidiff exits with 0 whatever it finds.
	changes=$("$apidiff" -incompatible "$cache/$package" "$module/$package")
	if [ -n "$changes" ]; then
		printf '%s: incompatible with the release\n%s\n' "$package" "$changes"
		status=1
	else
		echo "$package: compatible"
	fi
done
exit $status
