# The scripts that drive the official MCP clients.
(
  sources=(tests/mcp/outside/*.py)
  "$MCP_PYTHON" -m ruff check --no-cache --line-length 120 "${sources[@]}"
  "$MCP_PYTHON" -m ruff format --no-cache --line-length 120 --check "${sources[@]}"
  "$MCP_PYTHON" -m mypy --strict --cache-dir "$CI_TOOLS/mcp-mypy" "${sources[@]}"

  # Node finds packages beside a script, so the scripts are checked in a copy.
  copy=$(mktemp -d)
  trap 'rm -rf "$copy"' EXIT
  cp tests/mcp/outside/*.{ts,js,json} "$copy"
  cd "$copy"
  ln -s "$MCP_NODE_MODULES" node_modules
  "$MCP_NODE" node_modules/typescript/bin/tsc
  "$MCP_NODE" node_modules/eslint/bin/eslint.js .
)
