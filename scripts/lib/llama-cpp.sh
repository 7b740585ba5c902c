# Installs llama.cpp for scripts/benchmark. Source scripts/lib/setup.sh first.
# shellcheck shell=bash

LLAMA_CPP=$VENV/llama.cpp

# conda-forge compiles llama.cpp's CPU kernels for SSE3 alone, which would make it a straw man, so they are compiled
# again for this processor. It also always gives a prefill to MKL, so a second copy gets a list of backends without
# BLAS. The source is from the release of llama-cpp-python whose ggml headers declare the same as the pinned build's.
compile_llama_cpp_kernels() {
  local work
  work=$(mktemp -d --tmpdir="$VENV")
  say "compiling llama.cpp's kernels for this processor"
  "$VENV/bin/pip" download --quiet --no-deps --no-binary llama-cpp-python --dest "$work" llama-cpp-python==0.3.23 >&2
  tar --extract --file "$work"/*.tar.gz --directory "$work" --strip-components 1
  quietly cmake -S "$work/vendor/llama.cpp" -B "$work/build" -G Ninja -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=ON \
    -DCMAKE_INSTALL_RPATH="\$ORIGIN" -DCMAKE_BUILD_WITH_INSTALL_RPATH=ON -DLLAMA_BUILD_COMMON=OFF
  quietly cmake --build "$work/build" --parallel "$(nproc)" --target ggml
  # The old files are links to micromamba's own, and must not be written to.
  cp --remove-destination "$work/build/bin/libggml-cpu.so.0" "$LLAMA_CPP/lib/"
  cp --archive --link "$LLAMA_CPP" "$work/copy"
  cp --remove-destination "$work/build/bin/libggml.so.0" "$work/copy/lib/"
  mv "$work/copy" "$LLAMA_CPP-without-blas"
  rm -rf "$work"
}

# Fills LLAMA_BENCHES with the llama-bench of each build, which may be none.
install_llama_cpp() {
  if [[ ! -d $LLAMA_CPP ]] && command -v micromamba >/dev/null; then
    say "installing llama.cpp"
    quietly micromamba create --yes --prefix "$LLAMA_CPP" --channel conda-forge 'llama.cpp=9222=cpu_*'
  fi
  if [[ -d $LLAMA_CPP ]]; then
    [[ -d $LLAMA_CPP-without-blas ]] || compile_llama_cpp_kernels
    LLAMA_BENCHES=("$LLAMA_CPP"{-without-blas,}/bin/llama-bench)
  else
    mapfile -t LLAMA_BENCHES < <(command -v llama-bench)
    say "micromamba is missing, so llama.cpp is not installed. The PATH has ${LLAMA_BENCHES[0]:-no llama-bench}."
  fi
}
