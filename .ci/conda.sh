# shellcheck shell=bash
# conda_tools PACKAGE...: installs them from conda-forge under build/, and sets $conda to their prefix.

conda_tools() {
  conda=$PWD/build/conda-$(echo "$*" | cksum | cut -d ' ' -f 1)
  [ ! -e "$conda/complete" ] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to install from conda-forge: $*" >&2
    return 1
  fi
  rm -rf "$conda"
  micromamba create --yes --quiet --prefix "$conda" --override-channels --channel conda-forge "$@"
  touch "$conda/complete"
}
