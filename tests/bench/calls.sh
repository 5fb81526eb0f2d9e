# shellcheck shell=bash
# The cost of one call, in a home with the usual secrets and a project with the usual protected files.
set -euo pipefail
mkdir -p ~/{.ssh,.aws,.gnupg,.claude,.config/gh} ~/project/{.claude,.vscode}
touch ~/{.npmrc,.bash_history,.claude.json} ~/project/.mcp.json
cd ~/project
git init -q -b main
cordon run --session bench -- true
trap 'cordon session stop bench >/dev/null' EXIT

# The commands take turns, so that a busy moment of the machine falls on all of them.
for round in $(seq 10); do
  hyperfine --shell=none --style=none --warmup 10 --runs 100 --export-json "$HOME/round-$round.json" \
    '/bin/true' \
    'cordon-hook exec --session bench -- /bin/true' \
    'bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc /bin/true' 2>/dev/null
done
python3 - ~/round-*.json <<'END'
import json, statistics, sys
rounds = [json.load(open(name))["results"] for name in sys.argv[1:]]
plain, cordon, bwrap = (statistics.median(t for r in rounds for t in r[i]["times"]) * 1000 for i in range(3))
print(f"/bin/true                      {plain:6.2f} ms")
print(f"cordon-hook exec -- /bin/true  {cordon:6.2f} ms")
print(f"bwrap --unshare-all /bin/true  {bwrap:6.2f} ms")
print(f"cordon / bwrap                 {cordon / bwrap:6.2f}")
END
