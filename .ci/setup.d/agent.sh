# shellcheck shell=bash
# Starts a small real model for tests/agent/real_model.rs, where there is one.
local_model=../shared/local-model/start
local_model_port=18431
local_model_is_ready() { curl -fs --noproxy '*' -o /dev/null "http://127.0.0.1:$local_model_port/health"; }

if [ -z "${TOOLWARD_TEST_MODEL_URL:-}" ] && [ -f "$local_model" ]; then
  if ! local_model_is_ready; then
    mkdir -p "$CI_TOOLS"
    bash "$local_model" "$local_model_port" >"$CI_TOOLS/local-model.log" 2>&1 &
    local_model_pid=$!
    local_model_deadline=$((SECONDS + 900))
    until local_model_is_ready; do
      if ! kill -0 "$local_model_pid" 2>/dev/null || [ "$SECONDS" -gt "$local_model_deadline" ]; then
        echo "the local model did not start:" >&2
        tail -n 30 "$CI_TOOLS/local-model.log" >&2
        exit 1
      fi
      sleep 1
    done
  fi
  export TOOLWARD_TEST_MODEL_URL="http://127.0.0.1:$local_model_port/v1"
fi

if [ -z "${TOOLWARD_TEST_MODEL_URL:-}" ]; then
  echo "SKIPPED: agent::real_model, since there is no model server at TOOLWARD_TEST_MODEL_URL"
  CI_SKIPS+=(--skip agent::real_model)
fi
