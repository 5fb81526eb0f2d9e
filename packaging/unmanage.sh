#!/bin/sh
# Takes the installation that this script belongs to out of the agents' system-wide settings, if it is in them.
set -eu
prefix=$(cd "$(dirname "$0")/../.." && pwd -P)
drop_in=managed-settings.d/50-cordon.json
if grep -qsF "\"$prefix/bin/cordon-hook\"" "/etc/claude-code/$drop_in" "/Library/Application Support/ClaudeCode/$drop_in"; then
  "$prefix/bin/cordon" setup claude-code --managed --remove
fi
if grep -qsF "\"$prefix/bin/cordon\"" /etc/codex/config.toml; then "$prefix/bin/cordon" setup codex --managed --remove; fi
