# The two workspaces that are built for WebAssembly, and the AgentDojo replay.
(
  # The build script's folder, where the procedural macros' dependencies are already compiled.
  guests=$(cargo metadata --no-deps --format-version 1 |
    python3 -c 'import json, sys; print(json.load(sys.stdin)["build_directory"])')/debug/guests
  [ -e tests/guests/Cargo.lock ] || cp tools/Cargo.lock tests/guests/
  for workspace in tools tests/guests; do
    cargo fmt --manifest-path "$workspace/Cargo.toml" --all --check
    CARGO_TARGET_DIR=$guests CARGO_BUILD_BUILD_DIR=$guests \
      cargo clippy --manifest-path "$workspace/Cargo.toml" --release --target wasm32-wasip2 -- -D warnings
  done
  rustfmt --check benches/agentdojo/stand_in.rs tests/guests/plain_command.rs
  clippy-driver --edition 2024 -D warnings --emit metadata --out-dir "$CI_TOOLS" tests/guests/plain_command.rs

  venv=$CI_TOOLS/guests-venv
  [ -x "$venv/bin/mypy" ] || { python3 -m venv "$venv" && "$venv/bin/pip" install -q ruff==0.17.8 mypy==2.5.0; }
  cd benches/agentdojo
  "$venv/bin/ruff" check --no-cache --line-length 120 .
  "$venv/bin/ruff" format --no-cache --line-length 120 --check .
  # The benchmark's package is large, and is installed only to run it.
  "$venv/bin/mypy" --strict --ignore-missing-imports --cache-dir "$venv/cache" .
)
