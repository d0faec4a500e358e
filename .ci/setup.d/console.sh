# Two browsers, their driver library and an OpenID Connect issuer for the console's tests, and PostgreSQL on loopback.

console_packages=()
command -v chromium > /dev/null || console_packages+=(chromium fonts-dejavu-core)
command -v firefox-esr > /dev/null || console_packages+=(firefox-esr)
compgen -G '/usr/lib/postgresql/*/bin/initdb' > /dev/null || console_packages+=(postgresql)
command -v shellcheck > /dev/null || console_packages+=(shellcheck)
if [ ${#console_packages[@]} -gt 0 ]; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${console_packages[@]}" > /dev/null
fi

mkdir -p "$CI_TOOLS/console-node"
cp tests/console/browser/package.json "$CI_TOOLS/console-node"
npm install --prefix "$CI_TOOLS/console-node" --no-audit --no-fund --ignore-scripts --loglevel error
export NODE_PATH="$CI_TOOLS/console-node/node_modules${NODE_PATH:+:$NODE_PATH}"

# Debian keeps the server's programs off PATH.
PATH="$PATH:$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)"

# PostgreSQL refuses to run as root, and its own user cannot reach root's folders.
console_data="/tmp/toolward-ci-postgres-$(id -u)"
console_owner=()
[ "$(id -u)" != 0 ] || console_owner=(runuser -u postgres --)
if ! pg_isready --quiet --host 127.0.0.1 --port 54329; then
  rm -rf "$console_data"
  (
    cd /
    "${console_owner[@]}" initdb --pgdata "$console_data" --username toolward --auth trust --encoding UTF8 --locale C --no-sync
    "${console_owner[@]}" pg_ctl start --pgdata "$console_data" --log "$console_data/log" \
      --options "-h 127.0.0.1 -p 54329 -k '' -c max_connections=300"
  ) > /dev/null
fi
export TOOLWARD_TEST_POSTGRES=postgres://toolward@127.0.0.1:54329/postgres
