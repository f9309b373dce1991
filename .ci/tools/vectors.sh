# shellcheck shell=bash
# The generator of test vectors imports only the standard library.
type_check fixtures/vectors/make
