# shellcheck shell=bash
# Messages go to stderr, which leaves stdout to results.

say() {
  printf '==> %s\n' "$*" >&2
}

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}
