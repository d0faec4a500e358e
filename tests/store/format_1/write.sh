#!/bin/bash
# Has a toolward that writes format 1 fill a store, and prints that store as SQL.
#
#   write.sh TOOLWARD TOOLS                > sqlite.sql
#   write.sh TOOLWARD TOOLS POSTGRES_URL   > postgres.sql     (an empty database)
#
# TOOLS is a folder with shop.wasm, assembled from shop.wat, and ledger.wasm, built from tests/guests/ledger.
set -euo pipefail
toolward=$1 tools=$2 postgres=${3:-}
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$tools" "$work/tools"
cp "$here/script.json" "$work"
cd "$work"
export USER=alice TOOLWARD_DIR=$work

configure() {
  { [ -z "$postgres" ] || echo "store = \"$postgres\""; sed "s/36500days/$1/" "$here/toolward.toml"; } > toolward.toml
}
# Makes a call that waits, and prints its approval's id.
ask() { { "$toolward" call --json "$@" || true; } | jq -er .approval; }
charge() { ask --session "$1" charge "{\"order\": \"$1\", \"amount\": 30}"; }

{
  configure 1s
  charge expired
  configure 36500days
  "$toolward" call count
  "$toolward" call count
  agent=$("$toolward" token create bob)
  approver=$("$toolward" token create carol --approver)
  revoked=$("$toolward" token create eve)
  "$toolward" token revoke eve

  charge pending
  TOOLWARD_TOKEN=$approver "$toolward" approve "$(charge half)" || true
  "$toolward" approve "$(charge approved)"
  "$toolward" deny "$(charge denied)" --reason "too dear"
  "$toolward" approve "$(charge spent)"
  "$toolward" call --session spent charge '{"order": "spent", "amount": 30}'
  # The result of that call has tainted its session, so a low tool now asks.
  "$toolward" approve --for-session "$(ask --session spent jot '{}')"
  "$toolward" run --model script:script.json "Charge it." || true
  "$toolward" audit verify
} >&2

echo "-- Written by write.sh. The tokens' secrets open nothing but this store."
printf -- '-- %s: %s\n' agent "$agent" approver "$approver" revoked "$revoked"
if [ -n "$postgres" ]; then
  pg_dump --inserts --no-owner --no-privileges "$postgres" | grep -Ev '^(--|SET |SELECT pg_catalog|\\|$)' | sed 's/public\.//'
else
  python3 -c 'import sqlite3; print(*sqlite3.connect(".toolward/store.db").iterdump(), sep="\n")'
fi
