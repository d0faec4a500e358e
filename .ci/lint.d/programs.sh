# The servers that the tests of confinement start.
"$MCP_PYTHON" -m ruff check --no-cache --line-length 120 tests/programs/servers
"$MCP_PYTHON" -m ruff format --no-cache --line-length 120 --check tests/programs/servers
"$MCP_PYTHON" -m mypy --strict --cache-dir "$CI_TOOLS/programs-mypy" tests/programs/servers
