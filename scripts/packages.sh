# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and touches no network if nothing is.

# Whether this machine has what a Debian package provides, from that package or any other source.
is_present() {
  case $1 in
    g++) command -v "${CXX:-c++}" ;;
    ninja-build) command -v ninja ;;
    binutils) command -v readelf ;;
    libboost-dev) has_header boost/lockfree/policies.hpp ;;
    libssl-dev) has_header openssl/core_dispatch.h ;;
    libasio-dev) has_header asio/version.hpp ;;
    libcli11-dev) has_header CLI/Version.hpp ;;
    doctest-dev) has_header doctest/doctest.h ;;
    libbenchmark-dev) has_header benchmark/benchmark.h ;;
    *) command -v "$1" || dpkg-query -W -f '${Status}' "$1" | grep 'ok installed' ;;
  esac >/dev/null 2>&1
}

has_header() {
  echo "#include <$1>" | "${CXX:-c++}" -std=c++20 -E -x c++ -
}

require_packages() {
  local package missing=() as_root=()
  for package; do
    is_present "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  ((EUID == 0)) || as_root=(sudo)
  if ! command -v apt-get >/dev/null || { ((EUID != 0)) && ! command -v sudo >/dev/null; }; then
    echo "Please install these Debian packages, or your system's equivalents: ${missing[*]}" >&2
    return 1
  fi
  echo "Installing: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

require_build_packages() {
  require_packages g++ cmake ninja-build libboost-dev libssl-dev openssl libcli11-dev
}

# The arguments are the build's CMake options, some of which need more.
require_test_packages() {
  require_build_packages
  require_packages doctest-dev libasio-dev libbenchmark-dev python3 binutils make valgrind curl git pkg-config mandoc \
    ca-certificates
  if command -v apt-get >/dev/null; then # for the gateway, which is optional
    require_packages libgrpc++-dev libprotobuf-dev protobuf-compiler-grpc python3-grpcio python3-protobuf iproute2
  fi
  if command -v dpkg >/dev/null; then require_packages dpkg-dev file; fi # to test the packages
  if [[ $* == *=ccache* ]]; then require_packages ccache; fi
  if [[ $* == *GBP_HIP=ON* ]]; then require_packages hipcc libamdhip64-dev rocm-device-libs; fi
}

# The linters, and cuobjdump for check_spills.py.
require_python_tools() {
  local tools=build/lint-tools
  if ! "$tools/bin/python" -c 'import mypy, nvidia' 2>/dev/null; then
    python3 -c 'import ensurepip' 2>/dev/null || require_packages python3-venv
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet 'ruff==0.17.*' 'mypy==2.5.*' 'nvidia-cuda-cuobjdump==13.2.*'
  fi
}

# Intel publishes crypto_mb on PyPI, for x86-64. Tells CMake where it is, or fails if it is not to be had.
fetch_crypto_mb() {
  [[ -z ${crypto_mb_ROOT:-} ]] || return 0
  [[ $(uname -m) == x86_64 ]] || return 1
  local prefix=$PWD/build/crypto_mb
  if [[ ! -f $prefix/lib/libcrypto_mb.a ]] && ! {
    { python3 -c 'import ensurepip' 2>/dev/null || require_packages python3-venv; } &&
      python3 -m venv "$prefix" &&
      "$prefix/bin/pip" install --quiet --no-deps ipp-crypto-{include,static}=='2026.2.*'
  }; then
    echo "Going on without Intel's crypto_mb, unless the system has it." >&2
    return 1
  fi
  export crypto_mb_ROOT=$prefix
}

# Ninja's default of two more jobs than cores only adds to the memory that compilers take.
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
