# bubblewrap, uv for `uvx` commands, and an HTTP client for Python.
if ! bwrap --help 2>/dev/null | grep -- --tmp-overlay >/dev/null; then
  apt-get update -qq
  apt-get install -qq --yes bubblewrap >/dev/null
fi

export PROGRAMS_PYTHON="$CI_TOOLS/programs-venv/bin/python"
[ -x "$PROGRAMS_PYTHON" ] || python3 -m venv "$CI_TOOLS/programs-venv"
"$PROGRAMS_PYTHON" -m pip install -q httpx==0.28.1 uv
mkdir -p "$CI_TOOLS/programs-bin"
ln -sf "$CI_TOOLS"/programs-venv/bin/{uv,uvx} "$CI_TOOLS/programs-bin"
export PATH="$PATH:$CI_TOOLS/programs-bin"
