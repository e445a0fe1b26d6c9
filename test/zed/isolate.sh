#!/bin/sh
# Runs a command with no network but loopback, because Zed's defaults reach for
# the internet. Whatever the command leaves running ends with it.
#
# The inner shell stays as process 1, to reap orphans.
exec unshare --map-root-user --net --pid --fork --kill-child --mount-proc \
	sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && "$@"; exit $?' sh "$@"
