# Shared by sanitize and fuzz, which source it from the repository's root.
source scripts/lib/setup.sh

tools=${WARPSMITH_TOOLS:-$PWD/build/tools}
if ! command -v clang++ >/dev/null || [ ! -x build/warpsmith ] || [ ! -x "$tools/bin/python" ]; then
  echo "$0 needs clang with its runtime (Debian's clang and libclang-rt-dev), and scripts/test run once." >&2
  exit 2
fi
# Memory that cannot be had is a coded error, which tests provoke.
export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1

# Builds the given targets in build/address or build/thread, as the first argument says. Building takes far longer than
# the tests do, so nothing is optimised: the rule puts -O0 after a folder's own options.
build_sanitized() {
  local folder=build/$1 flags=-fsanitize=thread fuzz=OFF
  if [ "$1" = address ]; then
    flags="-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all" fuzz=ON
  fi
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_CXX_COMPILE_OBJECT='<CMAKE_CXX_COMPILER> <DEFINES> <INCLUDES> <FLAGS> -O0 -o <OBJECT> -c <SOURCE>' \
    -DCMAKE_CXX_FLAGS="-gline-tables-only $flags" -DCMAKE_UNITY_BUILD=ON -DWARPSMITH_TESTS=ON -DWARPSMITH_FUZZ=$fuzz \
    -DWARPSMITH_TOOLS="$tools" -DWARPSMITH_CORPUS_DIR="${WARPSMITH_CORPUS_DIR:-$PWD/build/tests/corpus/cubins}" >/dev/null
  cmake --build "$folder" --parallel "$(nproc)" --target "${@:2}"
}
