# Installing and building, for the scripts that source this from the repository's root. All of it talks on stderr.
# shellcheck shell=bash

BUILD_PACKAGES=(ca-certificates cmake g++ ninja-build pkg-config libcli11-dev libcsv-dev libcurl4-openssl-dev libfmt-dev
  libhwy-dev libpcre2-dev libprotozero-dev libsentencepiece-dev libsqlite3-dev libssl-dev libutf8proc-dev
  nlohmann-json3-dev rapidjson-dev zlib1g-dev)
TEST_PACKAGES=(libboost-context-dev libgmock-dev libgtest-dev librapidcheck-dev patchelf python3-dev python3-venv time
  xz-utils)
# shellcheck disable=SC2034 # The scripts that source this use it.
LINT_PACKAGES=(clang-format-19 clang-tidy-19 libclang-19-dev libclang-rt-19-dev libomp-19-dev llvm-19-dev shellcheck)
VENV=${FLOORLINE_VENV:-$PWD/build/venv}

say() { echo "floorline: $*" >&2; }

# A heading, with the time since the outermost script began.
export FLOORLINE_SCRIPT_START=${FLOORLINE_SCRIPT_START:-$EPOCHSECONDS}
stage() {
  local seconds=$((EPOCHSECONDS - FLOORLINE_SCRIPT_START))
  printf '\n==== %s (at %d:%02d)\n' "$1" $((seconds / 60)) $((seconds % 60)) >&2
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian or Ubuntu, so install the equivalents of these yourself: $*"
    return
  fi
  local package missing=() sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  say "installing ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq >&2 </dev/null || say "could not update the package lists; trying with the old ones"
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" \
    >/dev/null </dev/null
}

# install_python_packages REQUIREMENTS_FILE
install_python_packages() {
  local stamp
  stamp=$VENV/installed-$(basename "$1")
  cmp -s "$1" "$stamp" && return
  say "installing the Python packages in $1"
  [[ -x $VENV/bin/pip ]] || /usr/bin/python3 -m venv "$VENV"
  "$VENV/bin/pip" install --quiet --no-compile --requirement "$1" >&2
  cp "$1" "$stamp"
}

# Packages are installed without bytecode, and until there is some, each import of PyTorch takes three times as long.
keep_bytecode() {
  export PYTHONPYCACHEPREFIX=$PWD/build/bytecode
  unset PYTHONDONTWRITEBYTECODE
}

# CMake adds this entry once it has a CUDA compiler. It does not cache the compiler's own path, which Cuda.cmake sets.
has_cuda() { grep -q '^CMAKE_CUDA_FLAGS:' build/CMakeCache.txt; }

# Whether the build was configured with each of this machine's GPUs in sight.
has_seen_the_gpus() {
  local gpu
  for gpu in $(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -Ex '[0-9]+\.[0-9]'); do
    grep '^FLOORLINE_SEEN_GPUS:' build/CMakeCache.txt | grep -Fw "$gpu" >/dev/null || return 1
  done
}

# is_configured NAME=VALUE...
is_configured() {
  local setting
  [[ -f build/build.ninja ]] || return 1
  for setting in "$@"; do
    sed 's/:[A-Z]*=/=/' build/CMakeCache.txt | grep -Fx "$setting" >/dev/null || return 1
  done
  has_seen_the_gpus
}

# configure NAME=VALUE...: gives the release build these CMake settings and this machine's GPUs, unless it has them.
configure() {
  is_configured "$@" && return
  say "configuring"
  quietly cmake --preset release "${@/#/-D}"
}

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return
  echo "$output" >&2
  return 1
}

build_program() {
  # Until a GPU is seen, one set of PTX saves minutes.
  [[ -f build/build.ninja ]] || configure FLOORLINE_TESTS=OFF FLOORLINE_ABSENT_GPUS=80-virtual
  configure ${CUDAARCHS:+"CMAKE_CUDA_ARCHITECTURES=$CUDAARCHS"}
  if [[ -x build/floorline ]]; then
    quietly cmake --build build --parallel "$(nproc)" --target floorline
  else
    say "building, which takes a few minutes"
    cmake --build build --parallel "$(nproc)" --target floorline >&2
  fi
}

# configure_everything NAME=VALUE...
configure_everything() {
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
  install_python_packages tests/requirements.txt
  configure FLOORLINE_TESTS=ON FLOORLINE_PYTHON=ON "Python_EXECUTABLE=$VENV/bin/python" \
    "FLOORLINE_ABSENT_GPUS=80;90a-real" "$@"
}

# build_everything NAME=VALUE...
build_everything() {
  configure_everything "$@"
  cmake --build build --parallel "$(nproc)" >&2
}
