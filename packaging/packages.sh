# shellcheck shell=bash
# Installs what is missing, with apt or Homebrew, and says so first. Sourced by install.sh, tests/run and .ci/run.

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# need_packages "APT PACKAGES" "HOMEBREW FORMULAE"
need_packages() {
  local package missing=()
  if [ "$(uname)" = Darwin ]; then
    if ! command -v brew >/dev/null; then
      echo "Homebrew is missing. Install it from https://brew.sh, or provide these yourself: $2" >&2
      return 0
    fi
    for package in $2; do brew list --versions "$package" >/dev/null || missing+=("$package"); done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing with Homebrew: ${missing[*]}"
    brew install "${missing[@]}"
  elif command -v apt-get >/dev/null; then
    for package in $1; do
      [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing with apt, as root: ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  else
    echo "There is no apt here. If the build fails, install your system's equivalents of: $1" >&2
  fi
}

need_build_packages() {
  local boost="libboost-dev libboost-filesystem-dev"
  # Debian's Boost versions exclude each other, so one that is there stays.
  if grep -qsE '^#define BOOST_VERSION 10(7[89]|[89][0-9])' /usr/include/boost/version.hpp; then boost=""; fi
  need_packages "g++ cmake ninja-build pkg-config nlohmann-json3-dev libfmt-dev libspdlog-dev libcli11-dev libssl-dev
    libidn2-dev libgit2-dev libsqlite3-dev zlib1g-dev libcpp-httplib-dev libseccomp-dev libmnl-dev
    libutf8proc-dev libtomlplusplus-dev libpugixml-dev libyaml-cpp-dev libinih-dev $boost" \
    "cmake ninja pkgconf nlohmann-json fmt spdlog cli11 openssl libidn2 libgit2 cpp-httplib boost
    utf8proc tomlplusplus pugixml yaml-cpp inih"
}
