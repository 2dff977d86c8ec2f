# shellcheck shell=bash
# The private temporary directory in which tests, the demo and benchmarks build and run.
#
#   $SANDBOX/build          a copy of the sources, compiled
#   $SANDBOX/stage          PostgreSQL's installation, with the extension added
#   $SANDBOX/template       a data directory, copied for each server
#   $SANDBOX/servers/NAME   a server's data directory, socket and log
#
# Only the account that runs the servers can enter it, which is what makes trust authentication safe.

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# Creates the sandbox, and arranges its removal. Afterwards PostgreSQL's programs and the helpers in
# this directory are on the PATH.
sandbox_open() {
	"$CHECKOUT/scripts/lib/require"
	find_pg_config

	SANDBOX=$(mktemp -d --tmpdir cachemgr.XXXXXX)
	export SANDBOX
	trap '"$CHECKOUT/scripts/lib/remove-sandbox" "$SANDBOX"' EXIT
	# No trap runs after SIGKILL, so a detached process also waits for this one to end.
	setsid --fork "$CHECKOUT/scripts/lib/remove-sandbox" "$SANDBOX" $$ </dev/null &>/dev/null

	# The caller's connection settings must not lead to some other server.
	local variable
	for variable in $(compgen -e PG); do
		[[ $variable == PG_* ]] || unset "$variable"
	done
	export PGUSER=postgres PGDATABASE=postgres PGHOST=$SANDBOX/servers/main
	# An installation that is ours alone needs no copy.
	STAGE=${OWN_INSTALLATION:+/}
	: "${STAGE:=$SANDBOX/stage}"
	PATH=$CHECKOUT/scripts/lib:$STAGE$("$PG_CONFIG" --bindir):$PATH

	mkdir "$SANDBOX"/{build,servers,tmp}
	stage_extension
	((EUID != 0)) || chown --recursive --no-dereference "$(unprivileged id -u)" "$SANDBOX"
	unprivileged initdb --pgdata="$SANDBOX/template" --username=postgres --auth=trust \
		--encoding=UTF8 --no-locale --no-sync >/dev/null
}

# Debian's pg_config on the PATH stands for the newest version installed, so ask for 15 first.
find_pg_config() {
	PG_CONFIG=$(command -v "${PG_CONFIG:-/usr/lib/postgresql/15/bin/pg_config}") || {
		echo "pg_config not found: set PG_CONFIG to that of PostgreSQL 15 to 18." >&2
		return 1
	}
	export PG_CONFIG
}

# Usage: copy_sources DIRECTORY
# Leaves objects behind: they may have been built with other flags.
copy_sources() {
	tar -C "$CHECKOUT" --exclude='*.[od]' -cf - Makefile cachemgr.control src t |
		tar -C "$1" --no-same-owner -xf -
}

stage_extension() {
	local compiler
	compiler=${CC:-$("$PG_CONFIG" --cc)}
	if command -v ccache >/dev/null; then
		compiler="ccache $compiler"
	fi

	copy_sources "$SANDBOX/build"
	[[ $STAGE == / ]] || stage_server
	CCACHE_NOHASHDIR=1 MAKEFLAGS='' make --silent --no-print-directory --jobs="$(nproc)" \
		-C "$SANDBOX/build" install DESTDIR="$STAGE" CC="$compiler"
}

# The server looks for extensions beside its own program, so that is a copy and the rest are links.
stage_server() {
	local kind directory
	for kind in bindir pkglibdir sharedir; do
		directory=$("$PG_CONFIG" --$kind)
		mkdir -p "$STAGE$directory"
		cp --recursive --symbolic-link --no-preserve=mode "$directory/." "$STAGE$directory"
	done
	directory=$("$PG_CONFIG" --bindir)
	cp --remove-destination "$directory"/{postgres,pg_ctl} "$STAGE$directory"
}
