# The compilers that `toolward build` drives, the linters of the SDKs, and a registry for `toolward add`.

authoring_python="$CI_TOOLS/authoring-venv"
authoring_node="$CI_TOOLS/authoring-node"

install_python_tools() {
  python3 -m venv "$authoring_python"
  "$authoring_python/bin/pip" install --quiet componentize-py==0.25.1 ziglang==0.17.1 ruff==0.17.8 mypy==2.5.0
}

install_node_tools() {
  npm install --prefix "$authoring_node" --no-audit --no-fund --ignore-scripts --loglevel error \
    @bytecodealliance/jco@1.42.0 eslint@9 typescript-eslint@8 typescript@5 @types/node@22
}

install_go_and_registry() {
  [ -x "$CI_TOOLS/go/bin/go" ] || micromamba create --quiet --yes --prefix "$CI_TOOLS/go" -c conda-forge go-nocgo
  if [ ! -x "$CI_TOOLS/registry/usr/bin/docker-registry" ]; then
    # Unpacked rather than installed, since the package would start a service.
    mkdir -p "$CI_TOOLS/registry"
    (cd "$CI_TOOLS/registry" && { apt-get download -qq docker-registry || { apt-get update -qq && apt-get download -qq docker-registry; }; } &&
      dpkg-deb --extract docker-registry_*.deb .)
  fi
}

install_python_tools &
authoring_python_job=$!
install_node_tools &
authoring_node_job=$!
install_go_and_registry
wait "$authoring_python_job"
wait "$authoring_node_job"

# Only these programs go on PATH, so that other tests keep the machine's own Python.
mkdir -p "$CI_TOOLS/authoring-bin"
ln -sf "$authoring_python/bin/componentize-py" "$authoring_python/bin/python-zig" "$authoring_node/node_modules/.bin/jco" \
  "$CI_TOOLS/go/bin/go" "$CI_TOOLS/registry/usr/bin/docker-registry" "$CI_TOOLS/authoring-bin/"
export PATH="$CI_TOOLS/authoring-bin:$PATH"
