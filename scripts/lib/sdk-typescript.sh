# shellcheck shell=bash
# Builds, checks and packages sdks/typescript.

readonly TYPESCRIPT_SDK=sdks/typescript

# Installs the pinned packages, and compiles the library into dist/ unless that is up to date.
install_typescript_sdk() (
  install_node_modules "$TYPESCRIPT_SDK"
  cd "$TYPESCRIPT_SDK" || exit
  if [[ -f dist/.built && -z $(find src tsconfig.json package-lock.json -newer dist/.built) ]]; then exit; fi
  say "Compiling $TYPESCRIPT_SDK"
  rm -rf dist
  node_modules/.bin/tsc >&2 && touch dist/.built
)

# Generates the clients that the tests use. Prisma would otherwise look for updates, and download its engine for
# migrations, which this does not need.
generate_prisma_clients() (
  cd "$TYPESCRIPT_SDK" || exit
  local schema stamp
  for schema in test/prisma/*.prisma; do
    stamp=build/prisma/$(basename "$schema" .prisma).generated
    if [[ $stamp -nt $schema && $stamp -nt package-lock.json ]]; then continue; fi
    CHECKPOINT_DISABLE=1 PRISMA_SCHEMA_ENGINE_BINARY=$(type -P false) \
      node_modules/.bin/prisma generate --no-hints --schema "$schema" >&2 || exit
    touch "$stamp"
  done
)

# shellcheck disable=SC2034 # scripts/conformance reads `app`.
build_typescript_app() {
  install_typescript_sdk
  app=(node "$PWD/$TYPESCRIPT_SDK/conformance/app.mjs" "${ONCEWARD_TEST_FRAMEWORK:-express}")
}

# The build is the source's strict type check. `npx prettier --write .` there corrects the format.
lint_typescript_sdk() (
  install_typescript_sdk && generate_prisma_clients && cd "$TYPESCRIPT_SDK" &&
    node_modules/.bin/prettier --check --log-level warn . &&
    node_modules/.bin/eslint --max-warnings 0 . &&
    node_modules/.bin/tsc --project test
)

# package_typescript BINARY OUTPUT_FOLDER [THIRD_PARTY_NOTICES]
# Writes the library's tarball and this platform's binary package, and prints their paths.
package_typescript() {
  install_typescript_sdk
  node "$TYPESCRIPT_SDK/scripts/package.mjs" "$@"
}
