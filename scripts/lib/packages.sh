# shellcheck shell=bash
# Installs system packages, with apt, Homebrew or micromamba.

has_command() {
  command -v "$1" >/dev/null
}

can_use_apt() {
  has_command apt-get && { ((EUID == 0)) || has_command sudo; }
}

apt_install() {
  if ((EUID == 0)); then
    say "Installing $1 with apt-get"
    scripts/lib/apt-install "$1" >&2
  else
    say "Installing $1 with sudo apt-get"
    sudo scripts/lib/apt-install "$1" >&2
  fi
}

# install_package APT_PACKAGE BREW_FORMULA
install_package() {
  if can_use_apt; then
    apt_install "$1" || fail "apt-get could not install $1"
  elif has_command brew; then
    say "Installing $2 with Homebrew"
    brew install "$2" >&2 || fail "Homebrew could not install $2"
  else
    fail "$1 is missing, and installing it takes Homebrew, or apt-get with root or sudo." \
      "Install it yourself, put it on PATH and run this again."
  fi
}

# require_command COMMAND APT_PACKAGE BREW_FORMULA
require_command() {
  has_command "$1" || install_package "$2" "$3"
  has_command "$1" || fail "$1 was installed, but is not on PATH"
}

# install_with_micromamba FOLDER PACKAGES...
install_with_micromamba() {
  say "Installing ${*:2} into ${1#"$PWD/"} with micromamba"
  micromamba create --quiet -y -p "$1" -c conda-forge "${@:2}" >&2
}
