# Lints the Python SDK, its template, run_python and their tests, and type-checks all but the tests.
(
  set -euo pipefail
  bin="$CI_TOOLS/authoring-venv/bin"
  scratch="$(mktemp -d)"
  trap 'rm -rf "$scratch"' EXIT

  linted=(tools/python tools/run_python tools/templates/python tests/python tests/authoring/probes/tool.py)
  "$bin/ruff" check --no-cache --config tools/python/ruff.toml "${linted[@]}"
  "$bin/ruff" format --no-cache --check --config tools/python/ruff.toml "${linted[@]}"

  "$bin/componentize-py" --quiet -d wit -d tools/python/toolward/wit -w toolward:python/python-tool bindings "$scratch/bindings"
  # The generated bindings give the types, but are not ours to check.
  printf '[mypy]\nstrict = True\n[mypy-wit_world.*,componentize_py_types.*,componentize_py_async_support.*]\nfollow_imports = silent\n[mypy-pygal]\nignore_missing_imports = True\n' > "$scratch/mypy.ini"
  for source in tools/python/toolward tools/run_python tools/templates/python/tool.py; do
    MYPYPATH="tools/python:$scratch/bindings" "$bin/mypy" --config-file "$scratch/mypy.ini" --cache-dir "$scratch/mypy" "$source"
  done
)
