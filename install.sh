#!/usr/bin/env bash
# Builds Cordon, installs it under PREFIX (~/.local), attaches it to Claude Code if that is there, and tries it.
set -euo pipefail
cd "$(dirname "$0")"
. packaging/packages.sh

if [ $# -gt 0 ]; then
  echo "usage: [PREFIX=DIRECTORY] ./install.sh" >&2
  exit 2
fi
prefix=${PREFIX:-$HOME/.local}
prefix=${prefix/#\~/$HOME}
[[ $prefix == /* ]] || prefix=$OLDPWD/$prefix
cordon=$prefix/bin/cordon
step() { printf '\n== %s\n' "$*"; }

step "Build packages"
need_build_packages
echo "All there."

step "Building (about four minutes on two cores)"
cmake --preset release --log-level=WARNING >/dev/null
cmake --build build/release

step "Installing under $prefix"
cmake --install build/release --prefix "$prefix" --strip >/dev/null
"$cordon" --version

if [ "$(uname)" = Linux ] && [[ $("$cordon" doctor --quick --json || true) != *'"backend":"linux"'* ]]; then
  step "This system does not let Cordon use user namespaces"
  if [ "$(cat /proc/sys/kernel/apparmor_restrict_unprivileged_userns 2>/dev/null)" = 1 ]; then
    echo "This AppArmor profile lifts that for Cordon's own programs:"
    "$prefix/share/cordon/apparmor.sh" --print
    answer=n
    [ ! -t 0 ] || read -r -p "Install it, as root? [Y/n] " answer
    if [[ $answer != [nN]* ]]; then
      as_root "$prefix/share/cordon/apparmor.sh"
    else
      echo "To install it later: sudo $prefix/share/cordon/apparmor.sh"
    fi
  fi
  echo "Without them only the weaker Landlock backend can run, and an agent waits until you accept that."
  echo "\`cordon doctor\` lists its limits and the fixes."
fi

step "Claude Code"
if command -v claude >/dev/null; then
  "$cordon" setup claude-code
else
  echo "It is not on your PATH. Once it is, run: cordon setup claude-code"
fi

step "Trying the sandbox"
trial=$(mktemp -d "$HOME/cordon-trial.XXXXXX")
trap 'rm -rf "$trial"' EXIT
mkdir "$trial/project"
cd "$trial/project"
try() {
  echo "\$ cordon run -- $*"
  "$cordon" run --profile default -- "$@" </dev/null
}
try touch inside.txt
[ -e inside.txt ]
echo "allowed: it is in the project"
if try touch ../outside.txt || [ -e ../outside.txt ]; then
  echo "NOT refused. Do not rely on Cordon here; run: cordon doctor" >&2
  exit 1
fi
echo "refused: it is outside the project"

step "Done"
[[ :$PATH: == *:"$prefix/bin":* ]] || echo "Add $prefix/bin to your PATH to use the cordon command."
echo "\`cordon doctor\` tries every protection."
