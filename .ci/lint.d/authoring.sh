# Lints and type-checks the SDKs, the templates and run_python.
(
  set -euo pipefail
  python_bin="$CI_TOOLS/authoring-venv/bin"
  node_bin="$CI_TOOLS/authoring-node/node_modules/.bin"
  # Under the Node tools' folder, so that ESLint finds its plug-in.
  scratch="$(mktemp -d -p "$CI_TOOLS/authoring-node")"
  trap 'rm -rf "$scratch"' EXIT

  python_sources=(tools/python/toolward tools/run_python/tool.py tools/templates/python/tool.py tests/authoring/probes/tool.py)
  "$python_bin/ruff" check --no-cache --config tools/python/ruff.toml "${python_sources[@]}"
  "$python_bin/ruff" format --no-cache --check --config tools/python/ruff.toml "${python_sources[@]}"
  "$python_bin/componentize-py" --quiet -d wit -d tools/python/toolward/wit -w toolward:python/python-tool bindings "$scratch/bindings"
  # The generated bindings give the types, but are not ours to check.
  printf '[mypy]\nstrict = True\n[mypy-wit_world.*,componentize_py_types.*,componentize_py_async_support.*]\nfollow_imports = silent\n' > "$scratch/mypy.ini"
  for source in "${python_sources[@]}"; do
    MYPYPATH="tools/python:$scratch/bindings" "$python_bin/mypy" --config-file "$scratch/mypy.ini" --cache-dir "$scratch/mypy" "$source"
  done

  for source in tools/templates/js/tool.js tools/templates/ts/tool.ts tests/authoring/probes/tool.ts; do
    project="$(mktemp -d -p "$scratch")"
    cp -r "$source" tools/templates/js/{package,tsconfig}.json tools/js/toolward tools/js/eslint.config.mjs "$project"
    (cd "$project" && "$node_bin/eslint" --max-warnings 0 . && rm eslint.config.mjs && "$node_bin/tsc")
  done

  test -z "$("$CI_TOOLS/go/bin/gofmt" -l tools/go tools/templates/go)"
  mkdir "$scratch/go" && cp -r tools/templates/go/* tools/go/toolward "$scratch/go"
  (cd "$scratch/go" && GOOS=wasip1 GOARCH=wasm go vet .)
  cc -std=c11 -Wall -Wextra -Wconversion -Werror -fsyntax-only -I tools/c tools/templates/c/tool.c
)
