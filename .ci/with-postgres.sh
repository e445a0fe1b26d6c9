#!/bin/sh
# Runs a command with PostgreSQL's initdb and pg_ctl on PATH. It starts no server.
set -eu

has_postgres() { command -v initdb >/dev/null && command -v pg_ctl >/dev/null; }

# Debian keeps them off PATH.
for folder in /usr/lib/postgresql/*/bin; do
	has_postgres || [ ! -d "$folder" ] || PATH=$folder:$PATH
done

if ! has_postgres; then
	prefix=${XDG_CACHE_HOME:-$HOME/.cache}/belay-ci/postgresql
	# For root the server runs as nobody, who cannot read root's home.
	[ "$(id -u)" != 0 ] || prefix=/var/cache/belay-ci/postgresql
	if [ ! -x "$prefix/bin/pg_ctl" ]; then
		if ! command -v micromamba >/dev/null; then
			echo "PostgreSQL's initdb and pg_ctl are not on PATH: install them, or micromamba, which fetches them" >&2
			exit 1
		fi
		(umask 022 && micromamba create --yes --quiet --always-copy --prefix "$prefix" --channel conda-forge postgresql)
	fi
	PATH=$prefix/bin:$PATH
fi

exec "$@"
