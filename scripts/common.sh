# shellcheck shell=bash
# What every script shares: strict mode, messages and the project's folders.

set -euo pipefail
shopt -s inherit_errexit nullglob

# The server may run as another user.
umask 022

cd "$(dirname "${BASH_SOURCE[0]}")/.."

# A make that these scripts start is not a part of the one that started them.
unset MAKEFLAGS MAKELEVEL MFLAGS

: "${PG_CONFIG:=pg_config}"

say() {
	printf '== %s\n' "$*" >&2
}

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

# major_version PG_CONFIG
major_version() {
	"$1" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'
}

# Downloaded and compiled servers are kept outside the checkout, which the
# user that runs them may be unable to read.
cache_dir() {
	if ((EUID == 0)); then
		echo "${STARLOAD_CACHE:-/var/cache/pg_starload}"
	else
		echo "${STARLOAD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pg_starload}"
	fi
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}
