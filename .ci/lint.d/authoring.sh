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

  project="$scratch/js"
  mkdir -p "$project/js"
  cp -r tools/templates/ts/* tools/templates/js/{package,tsconfig}.json tools/js/toolward "$project"
  cp tests/authoring/probes/tool.ts "$project/probe.ts"
  cp tools/templates/js/*.js "$project/js" && ln -s ../toolward "$project/js/toolward"
  (cd "$project" && "$node_bin/tsc")
  cp -r tests/javascript/projects tools/js/eslint.config.mjs "$project"
  (cd "$project" && "$node_bin/eslint" --max-warnings 0 .)

  test -z "$("$CI_TOOLS/go/bin/gofmt" -l tools/go tools/templates/go tests/javascript/projects/go tools/go/overlay/net/{,http/}*.txt)"
  mkdir "$scratch/go" && cp -r tools/templates/go/* tools/go/toolward "$scratch/go"
  (cd "$scratch/go" && go vet ./... && GOOS=wasip1 GOARCH=wasm go vet -tags toolward_http ./toolward)
  mkdir "$scratch/c" && cp -r tools/templates/c/* tools/c/toolward "$scratch/c"
  cc -std=c11 -Wall -Wextra -Wconversion -Werror -fsyntax-only "$scratch/c/tool.c" "$scratch/c/tests/tool_test.c"
)
