# shellcheck shell=bash
# Installs, checks and builds sdks/python. Source messages.sh, packages.sh and toolchains.sh first.

readonly PYTHON_SDK=$PWD/sdks/python PYTHON_SDK_VENV=$TOOLS_DIR/python-sdk

install_python_sdk() {
  install_venv "$PYTHON_SDK_VENV" "$PYTHON_SDK/requirements.txt"
}

# shellcheck disable=SC2034 # scripts/conformance reads `app`.
build_python_app() {
  install_python_sdk
  app=(env "PYTHONPATH=$PYTHON_SDK/src" "$PYTHON_SDK_VENV/bin/python" "$PYTHON_SDK/conformance/app.py")
}

# check_python_sdk_types MYPY
check_python_sdk_types() {
  install_python_sdk
  # typed_usage.py holds what a user's type checker must accept, and what it must reject.
  MYPYPATH=$PYTHON_SDK/src:tools/bench/peers/python "$1" --strict --explicit-package-bases \
    --python-executable "$PYTHON_SDK_VENV/bin/python" --cache-dir "$TOOLS_DIR/mypy-cache/python-sdk" \
    "$PYTHON_SDK"/{src/onceward,conformance/app.py,hatch_build.py,tests/typed_usage.py} tools/bench/peers/python/*.py
}

# package_python BINARY OUTPUT_FOLDER [THIRD_PARTY_NOTICES]
# Builds a wheel for this platform with the binary in it, and a pure one. Prints their paths.
package_python() (
  binary=$(realpath "$1")
  mkdir -p "$2"
  output=$(realpath "$2")
  install_python_sdk
  # A copy, because a wheel can take its licences only from its own folder.
  stage=$(mktemp -d)
  trap 'rm -rf "$stage"' EXIT
  cp -R "$PYTHON_SDK"/{pyproject.toml,hatch_build.py,src} LICENSE-* "$stage"
  [[ -z ${3:-} ]] || cp "$3" "$stage/THIRD-PARTY-NOTICES"
  cd "$stage" || exit
  for bundled in "$binary" ''; do
    ONCEWARD_WHEEL_BINARY=$bundled "$PYTHON_SDK_VENV/bin/hatchling" build --target wheel --directory "$output" || exit
  done
)
