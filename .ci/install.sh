# shellcheck shell=bash
# Installers for the outside checks. Each does nothing when its tools are already there.
export SCOREPROOF_TOOLS="${SCOREPROOF_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/scoreproof-tools}"
mkdir -p "$SCOREPROOF_TOOLS"
[ -x "$SCOREPROOF_TOOLS/python/bin/pip" ] || python3 -m venv "$SCOREPROOF_TOOLS/python"
export PATH="$SCOREPROOF_TOOLS/python/bin:$PATH"

apt_install() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -qq -y --no-install-recommends "$@" >/dev/null
}

pip_install() {
  pip install --quiet "$@"
}

# venv_install NAME PACKAGE...: for tools whose needs clash with others'. They land in $SCOREPROOF_TOOLS/NAME/bin.
venv_install() {
  [ -x "$SCOREPROOF_TOOLS/$1/bin/pip" ] || python3 -m venv "$SCOREPROOF_TOOLS/$1"
  "$SCOREPROOF_TOOLS/$1/bin/pip" install --quiet "${@:2}"
}

# conda_install NAME PACKAGE...: the programs land in $SCOREPROOF_TOOLS/NAME/bin.
conda_install() {
  [ -d "$SCOREPROOF_TOOLS/$1/bin" ] || micromamba create --quiet -y -p "$SCOREPROOF_TOOLS/$1" -c conda-forge "${@:2}"
}

type_check() {
  [ -x "$SCOREPROOF_TOOLS/python/bin/mypy" ] || pip_install mypy
  mypy --strict "$@"
}
