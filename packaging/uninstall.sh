#!/bin/sh
# Detaches the installation that this script belongs to from every host, and removes it.
# Your profiles, held changes and checkpoints stay.
set -eu
prefix=$(cd "$(dirname "$0")/../.." && pwd -P)
cordon=$prefix/bin/cordon

"$prefix/share/cordon/unmanage.sh"
if command -v claude >/dev/null; then "$cordon" setup claude-code --remove; fi
for host in codex gemini opencode pi; do "$cordon" setup "$host" --remove >/dev/null; done
"$cordon" session list --json | grep -o '"session":"[^"]*"' | cut -d '"' -f 4 | while read -r session; do
  "$cordon" session stop "$session"
done

[ ! -d "${XDG_STATE_HOME:-$HOME/.local/state}/cordon/containers" ] ||
  echo "Container images and volumes stay. \`podman unshare rm -r\` can remove them: they belong to your subordinate ids."

cd "$prefix"
if [ -e "/etc/apparmor.d/cordon-$(printf '%s' "$prefix" | cksum | cut -d ' ' -f 1)" ]; then
  sudo share/cordon/apparmor.sh --remove
fi
rm -rf bin/cordon bin/cordon-hook share/cordon share/doc/cordon share/man/man1/cordon.1 \
  share/bash-completion/completions/cordon share/zsh/site-functions/_cordon share/fish/vendor_completions.d/cordon.fish
echo "Cordon is removed from $prefix."
echo "Your data is still in ${XDG_CONFIG_HOME:-~/.config}/cordon and ${XDG_STATE_HOME:-~/.local/state}/cordon."
