# shellcheck shell=bash
# What the two builds that imitate a Mac's have in common: libraries as recent as Homebrew's, from conda-forge.

. .ci/conda.sh

# recent_libraries: installs them, and sets $libraries to their prefix.
recent_libraries() {
  conda_tools 'libboost-devel>=1.88' 'openssl>=4' 'fmt>=12' 'spdlog>=1.17' nlohmann_json cli11 doctest
  # shellcheck disable=SC2034 # The callers use it.
  libraries=$conda
  # These are built against an older OpenSSL, so they have a prefix of their own.
  conda_tools libidn2 libgit2 libsqlite zlib cpp-httplib libutf8proc tomlplusplus pugixml
  more_libraries=$conda
}

# describe_package DIRECTORY NAME VERSION LIBRARIES: writes what pkg-config needs, for a prefix of the build's own.
describe_package() {
  mkdir -p "$1/lib/pkgconfig"
  printf 'Name: %s\nDescription: %s\nVersion: %s\nCflags: -I%s/include\nLibs: -L%s/lib %s\n' "$2" "$2" "$3" "$1" "$1" "$4" \
    >"$1/lib/pkgconfig/$2.pc"
}

# gather_prefix DIRECTORY: gives it the headers that are not in $libraries, and describes their packages.
gather_prefix() {
  local name
  mkdir -p "$1/include"
  for name in idn2.h git2 git2.h sqlite3.h zlib.h zconf.h httplib.h utf8proc.h toml++ pugixml.hpp pugiconfig.hpp; do
    ln -sfn "$more_libraries/include/$name" "$1/include/$name"
  done
  ln -sfn /usr/include/ini.h "$1/include/"
  describe_package "$1" libidn2 2 -lidn2
  describe_package "$1" libgit2 1.9 -lgit2
  describe_package "$1" libutf8proc 2 -lutf8proc
  describe_package "$1" pugixml 1 -lpugixml
  describe_package "$1" inih 1 -linih
  describe_package "$1" yaml-cpp 0.8 -lyaml-cpp
  describe_package "$1" tomlplusplus 3.3 ""
  describe_package "$1" cpp-httplib 0 ""
}
