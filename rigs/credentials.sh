#!/usr/bin/env bash
# Repeats the figures of docs/privacy.md for the detectors credentials and pii:
# recall, false alarms and speed. DIR is where rigs/agents.sh installed the agents.
# Most of its quarter of an hour goes to gitleaks.
#
#	rigs/credentials.sh DIR
set -euo pipefail

if [[ $# != 1 || ! -d $1/node_modules ]]; then
	echo "usage: rigs/credentials.sh DIR, after rigs/agents.sh DIR" >&2
	exit 2
fi
agents=$(cd "$1" && pwd)
python=$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
cd "$(dirname "$0")/.."

go test ./internal/core/privacy -v -timeout 1h -run 'OfCredentials$' \
	-gitleaks -corpora "$(go env GOROOT):$python:$agents/node_modules"

# The preset's rules beside the first release's default ones, in turns.
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
git archive 0418c2e | tar -x -C "$dir"
go test -C "$dir" -c -o "$dir/first" ./internal/core/privacy
go test -c -o "$dir/now" ./internal/core/privacy
speed() { "$dir/$1" -test.run - -test.bench "Scan\$/source/$2" | awk '/MB.cpu-s/ { print $5 }'; }
for _ in {1..9}; do
	echo "$(speed first default) $(speed now preset)" | awk '{ printf "%.1f%%: %d of %d MB/cpu-s\n", 100 * $2 / $1, $2, $1 }'
done | sort -n | awk '{ print } NR == 5 { median = $1 + 0 } END { if (median < 70) { print "the median is under 70%"; exit 1 } }'

# Last, since these fail at or under their aims.
go test ./internal/core/privacy -run - -bench 'Preset|OrdinaryFiles|AddressBook|KnownPasswords' -count 3
