#!/usr/bin/env bash
# Builds the Claude Code plugin from this checkout and prints its directory, for `claude plugin install`.
# If the client's time runs out, running it again goes on where it stopped.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${XDG_CACHE_HOME:-$HOME/.cache}/cordon-build

if ! cmake --preset release -B "$build" --log-level=WARNING >&2; then
  echo "Build packages are missing. To install them: bash -c '. \"$PWD/packaging/packages.sh\"; need_build_packages'" >&2
  exit 1
fi
cmake --build "$build" >&2
cmake --install "$build" --prefix "$build/prefix" --strip >&2
echo "$build/prefix/share/cordon/claude-code"
