# The HTTPS test's certificates and server. Go, for the test of its heap, comes from authoring.sh.

command -v openssl >/dev/null || { apt-get update -qq && apt-get install -qq --yes openssl; }
