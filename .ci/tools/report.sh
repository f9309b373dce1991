# shellcheck shell=bash
# The browsers in which the outside checks read the pages, and the checks of the pages' own code.
apt_install chromium firefox-esr fonts-liberation
[ -d "$SCOREPROOF_TOOLS/front-end/node_modules/puppeteer-core" ] ||
  npm install --silent --no-package-lock --prefix "$SCOREPROOF_TOOLS/front-end" \
    puppeteer-core@24.43.1 @biomejs/biome@2.6.12 typescript@7.1.2
"$SCOREPROOF_TOOLS/front-end/node_modules/.bin/biome" ci --error-on-warnings
"$SCOREPROOF_TOOLS/front-end/node_modules/.bin/tsc" --project report

# Sets SCOREPROOF_VERIFIER to the page. It takes minutes, so .ci/run leaves it to .ci/verifier-page.
build_verifier_page() {
  conda_install cross rust=1.96 rust-std-{wasm32-unknown-unknown,aarch64-apple-darwin,x86_64-pc-windows-msvc}
  apt_install clang llvm
  SCOREPROOF_VERIFIER=$(realpath -m "${CARGO_TARGET_DIR:-target}/page/verify.html")
  export SCOREPROOF_VERIFIER
  PATH="$SCOREPROOF_TOOLS/cross/bin:$PATH" CARGO_TARGET_DIR=${SCOREPROOF_VERIFIER%/*} report/web/build "$SCOREPROOF_VERIFIER"
}
