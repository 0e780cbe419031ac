# shellcheck shell=bash
# Checks for or installs Rust, Java, and the pinned Python and Node packages.

readonly TOOLS_DIR=$PWD/target/test-tools
# shellcheck disable=SC2034 # Read by the scripts that source this file.
readonly CONSOLE_TESTS=crates/onceward-cli/tests/console
# shellcheck disable=SC2034
readonly SDK_DIR=crates/onceward-cli/tests/sdk SDK_VENV=$TOOLS_DIR/sdk

require_cargo() {
  has_command cargo || fail "cargo is not on PATH. Install Rust with rustup, then run this again."
}

# Prints its path.
build_release_binary() {
  require_cargo
  say "Building onceward, which takes some minutes the first time"
  cargo build --release --locked --bin onceward >&2 && realpath "${CARGO_TARGET_DIR:-target}/release/onceward"
}

install_rust_component() {
  has_command rustup || fail "$1 is missing, and there is no rustup to install it"
  say "Installing $1 with rustup"
  rustup component add "$1"
}

require_python() {
  require_command python3 python3 python
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "these scripts need Python 3.11 or later, but python3 is $(python3 --version)"
  # Debian ships venv's installer separately.
  python3 -c 'import ensurepip, venv' 2>/dev/null || install_package python3-venv python
}

# install_venv FOLDER REQUIREMENTS_FILE
install_venv() {
  local venv=$1 pins=$2
  # The interpreter is a link, which an upgrade of Python can break.
  if [[ -x $venv/bin/python ]] && cmp -s "$pins" "$venv/installed-pins"; then return; fi
  require_python
  say "Installing $pins into ${venv#"$PWD/"}"
  python3 -m venv --clear "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$pins" >&2
  cp "$pins" "$venv/installed-pins"
}

# install_node_modules FOLDER
install_node_modules() {
  local pins=$1/package-lock.json installed=$1/node_modules/.installed-pins
  require_command node nodejs node
  if cmp -s "$pins" "$installed"; then return; fi
  require_command npm npm node
  say "Installing $pins into $1/node_modules"
  (cd "$1" && npm ci --include=dev --ignore-scripts --no-audit --no-fund >&2)
  cp "$pins" "$installed"
}

readonly EXAMPLES_VENV=$TOOLS_DIR/examples
readonly JDBC_JAR=${ONCEWARD_TEST_JDBC:-/usr/share/java/postgresql.jar}

require_jdk() {
  require_command javac default-jdk-headless openjdk
}

require_maven() {
  require_jdk
  require_command mvn maven maven
}

# For runs that are too short to gain from the optimising compiler or a parallel collector.
readonly QUICK_JVM='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'

maven() {
  MAVEN_OPTS="$QUICK_JVM ${MAVEN_OPTS:-}" mvn --batch-mode --no-transfer-progress "$@"
}

require_java() {
  require_jdk
  [[ -f $JDBC_JAR ]] || { can_use_apt && apt_install libpostgresql-jdbc-java; } ||
    fail "the PostgreSQL JDBC driver is missing. Set ONCEWARD_TEST_JDBC to its jar."
}

install_example_tools() {
  install_venv "$EXAMPLES_VENV" examples/requirements.txt
  require_java
}
