#!/bin/sh
# Lets Cordon's programs create user namespaces on Ubuntu 24.04 and later, where AppArmor forbids that by default.
# Confined commands gain nothing by it: Cordon's seccomp filter refuses them new user namespaces, unless the
# user switches on the `browser` add-on.
#
#   sudo apparmor.sh            install the profile for the installation that this script belongs to
#   sudo apparmor.sh --remove   take it out again
#   apparmor.sh --print         only show it
set -eu

prefix=$(cd "$(dirname "$0")/../.." && pwd -P)
name=cordon-$(printf '%s' "$prefix" | cksum | cut -d ' ' -f 1)
file=/etc/apparmor.d/$name

case $prefix in
*[]\"\\*?{}^@\|\&[]*)
  echo "AppArmor would read $prefix as a pattern; install Cordon under a plainer path" >&2
  exit 2
  ;;
esac

profile() {
  sed "s|^profile cordon \"/usr|profile $name \"${prefix%/}|" "$(dirname "$0")/apparmor.profile"
}

case ${1-} in
--print) profile ;;
--remove)
  apparmor_parser --remove "$file"
  rm "$file"
  ;;
"")
  profile >"$file"
  apparmor_parser --replace "$file"
  echo "Installed $file. New sessions get the full backend."
  ;;
*)
  echo "usage: apparmor.sh [--print | --remove]" >&2
  exit 2
  ;;
esac
