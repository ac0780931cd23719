# Shared by quickstart, test and bench, which source it from the repository's root.

# make is for the applications of the manual, which use CMake's default generator.
build_packages=(g++ cmake make ninja-build libfmt-dev libssl-dev libhwy-dev nlohmann-json3-dev libcli11-dev liblz4-dev
  libzstd-dev libonig-dev libutf8proc-dev libzip-dev)
[[ $(uname -m) != x86_64 ]] || build_packages+=(libxbyak-dev)
test_packages=(git python3 python3-dev python3-venv libgtest-dev libgmock-dev libbenchmark-dev libmpfr-dev clang clang-format
  clang-tidy libclang-rt-dev)
tools=${WARPSMITH_TOOLS:-$PWD/build/tools}

heading() { printf '\n== %s\n' "$*"; }

# Installs those of the named Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. You need the equivalents of: $*" >&2
    return
  fi
  local missing=() package as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  heading "Installing ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || { echo "As root, run: apt-get install ${missing[*]}" >&2; exit 2; }
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs what the tests and benchmarks need.
install_tools() {
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  cmp -s scripts/requirements.txt "$tools/requirements.txt" && return
  heading "Installing the tests' oracles: NVIDIA's tools and NumPy"
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check -r scripts/requirements.txt
  # Only its headers are used, so not the Python packages that it asks for.
  "$tools/bin/pip" install --quiet --disable-pip-version-check --no-deps nvidia-cutlass==4.2.0.0
  cp scripts/requirements.txt "$tools"
}

# Configures build/ with any further options. A unity build is several times quicker from clean.
configure() {
  cmake -S . -B build -G Ninja --log-level=WARNING -DCMAKE_UNITY_BUILD=ON "$@" >/dev/null
}

configure_everything() {
  configure -DWARPSMITH_TESTS=ON -DWARPSMITH_BENCHMARKS=ON -DWARPSMITH_PYTHON=ON -DWARPSMITH_WERROR=ON \
    -DWARPSMITH_TOOLS="$tools"
}

build() { cmake --build build --parallel "$(nproc)" "$@"; }
