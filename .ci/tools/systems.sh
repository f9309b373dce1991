# shellcheck shell=bash
# The one research system that a package index has. Its SDKs' versions are not the stand-ins', so it lives apart.
if [ ! -x "$SCOREPROOF_TOOLS/evoscientist/bin/EvoSci" ]; then
  python3 -m venv "$SCOREPROOF_TOOLS/evoscientist"
  "$SCOREPROOF_TOOLS/evoscientist/bin/pip" install --quiet --no-compile EvoScientist==0.3.8
fi
