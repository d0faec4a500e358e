# The console's page, the script that drives it, and the release script.
(
  shellcheck scripts/release

  node_bin="$CI_TOOLS/console-node/node_modules/.bin"
  "$node_bin/prettier" --check --print-width 120 host/src/server/console/page/*.{js,html} tests/console/browser
  # Node finds packages above a script, so the scripts are checked in a copy.
  copy=$(mktemp -d -p "$CI_TOOLS/console-node")
  trap 'rm -rf "$copy"' EXIT
  cp -r host/src/server/console/page tests/console/browser/* "$copy"
  cd "$copy"
  "$node_bin/tsc"
  "$node_bin/eslint" --max-warnings 0 .
)
