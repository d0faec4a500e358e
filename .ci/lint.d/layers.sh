# The direction of imports between the host's folders.
(
  "$MCP_PYTHON" -m ruff check --no-cache --line-length 120 .ci/layers.py
  "$MCP_PYTHON" -m ruff format --no-cache --line-length 120 --check .ci/layers.py
  "$MCP_PYTHON" -m mypy --strict --cache-dir "$CI_TOOLS/layers-mypy" .ci/layers.py
  python3 .ci/layers.py
)
