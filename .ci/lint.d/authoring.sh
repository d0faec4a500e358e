# Lints and type-checks the SDKs and templates, but for Python's.
(
  set -euo pipefail
  node_bin="$CI_TOOLS/authoring-node/node_modules/.bin"
  # Under the Node tools' folder, so that ESLint finds its plug-in.
  scratch="$(mktemp -d -p "$CI_TOOLS/authoring-node")"
  trap 'rm -rf "$scratch"' EXIT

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
