# pytest, with the HTTP clients that the Python SDK's fake host answers.
export PYTEST_PROGRAM="$CI_TOOLS/python-venv/bin/pytest"

[ -x "$CI_TOOLS/python-venv/bin/python" ] || python3 -m venv "$CI_TOOLS/python-venv"
"$CI_TOOLS/python-venv/bin/python" -m pip install --quiet pytest==9.2.0 requests==2.34.2 httpx==0.29.0
