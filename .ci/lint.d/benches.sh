# The benchmarks. Their peers use the MCP SDK and toolward's own, whose tools mcp.sh and authoring.sh install.
(
  rustfmt --check benches/peers/native.rs
  clippy-driver --edition 2024 -D warnings --emit metadata --out-dir "$CI_TOOLS" benches/peers/native.rs
  "$MCP_NODE" --check benches/peers/server.mjs

  sources=(benches/*.py benches/peers/*.py)
  "$MCP_PYTHON" -m ruff check --no-cache --line-length 120 --target-version py311 --config "src = ['benches']" "${sources[@]}"
  "$MCP_PYTHON" -m ruff format --no-cache --line-length 120 --check "${sources[@]}"
  MYPYPATH=tools/python "$MCP_PYTHON" -m mypy --strict --follow-imports silent --cache-dir "$CI_TOOLS/benches-mypy" "${sources[@]}"
)
