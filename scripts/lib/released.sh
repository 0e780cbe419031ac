# shellcheck shell=bash
# Builds the last release's binary, which the upgrade tests run beside this version's on one store.

readonly RELEASED_COMMIT=24ec1ac
readonly RELEASED_BINARY=$TOOLS_DIR/released/$RELEASED_COMMIT/onceward

install_released() {
  if [[ -x $RELEASED_BINARY ]]; then return; fi
  if ! git cat-file -e "$RELEASED_COMMIT^{commit}" 2>/dev/null; then
    mark_unavailable released "this checkout's history lacks the commit $RELEASED_COMMIT"
    return
  fi
  say "Building the release $RELEASED_COMMIT"
  local target=${CARGO_TARGET_DIR:-$PWD/target} sources=${RELEASED_BINARY%/*}/sources
  mkdir -p "$sources"
  git archive "$RELEASED_COMMIT" | tar -x -m -C "$sources"
  # --example turns on the dev-dependencies' features, so the tests' compiled dependencies are reused.
  # The release's own crates get another profile, so that Cargo does not take them for this version's.
  cargo build --manifest-path "$sources/Cargo.toml" --target-dir "$target" --workspace --all-features --locked \
    --bin onceward --example fuzz \
    --config profile.dev.package.onceward.debug=false --config profile.dev.package.onceward-cli.debug=false
  mv "$target/debug/onceward" "$RELEASED_BINARY"
  rm -r "$sources"
}
