#!/usr/bin/env bash
# Run a pip command that compiles llama.cpp, and show how far the compiler is.
#
#   .ci/build-llama.sh PIP INSTALL ARGUMENT...
#   .ci/build-llama.sh --check    only looks for the compiler
set -uo pipefail
read -r compiler _ <<<"${CXX:-c++}"
if ! command -v "$compiler" >/dev/null; then
    cat >&2 <<TEXT
The embedded model needs a C++ compiler, and '$compiler' was not found. Install one, and run make again:
    Debian, Ubuntu: sudo apt install build-essential
    Fedora:         sudo dnf install gcc-c++
    macOS:          xcode-select --install
Everything else works without it: run 'make install', and give a model with --model and --base-url.
TEXT
    exit 1
fi
[ "$1" != --check ] || exit 0

echo "Compiling llama.cpp, which runs the embedded model. This happens once."
log=$(mktemp)
trap 'rm -f "$log"' EXIT
# Only the library that runs text models is compiled.
export CMAKE_ARGS="-DLLAVA_BUILD=OFF -DCMAKE_PROJECT_INCLUDE='$(cd "$(dirname "$0")" && pwd)/llama.cmake' ${CMAKE_ARGS:-}"
shown=0
"$@" --verbose 2>&1 | tee "$log" | while read -r line; do
    # Ninja counts its steps as [12/340].
    if [[ $line =~ ^\[([0-9]+)/([0-9]+)\] ]] && ((tenths = 10 * BASH_REMATCH[1] / BASH_REMATCH[2], tenths > shown)); then
        echo "  compiled $((shown = tenths))0%"
    fi
done || { tail -n 30 "$log" >&2; exit 1; }
