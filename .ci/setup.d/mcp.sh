# The official MCP clients, the conformance suite (which needs Node 22) and a real server to put behind the gate.
export MCP_NODE="$CI_TOOLS/node22/bin/node"
export MCP_NODE_MODULES="$CI_TOOLS/mcp-node/node_modules"
export MCP_PYTHON="$CI_TOOLS/mcp-venv/bin/python"

[ -x "$MCP_NODE" ] || micromamba create -y -q -p "$CI_TOOLS/node22" -c conda-forge nodejs=22

mkdir -p "$CI_TOOLS/mcp-node"
cp tests/mcp/outside/package.json "$CI_TOOLS/mcp-node/"
PATH="$CI_TOOLS/node22/bin:$PATH" npm install --prefix "$CI_TOOLS/mcp-node" --no-audit --no-fund --loglevel error

[ -x "$MCP_PYTHON" ] || python3 -m venv "$CI_TOOLS/mcp-venv"
"$MCP_PYTHON" -m pip install -q -r tests/mcp/outside/requirements.txt
