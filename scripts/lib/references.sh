# What the tests compare floorline with. Source scripts/lib/setup.sh first.
# shellcheck shell=bash

# install_apart FOLDER PACKAGE...: Python packages of which only some files are wanted.
install_apart() {
  [[ -d $VENV/$1 ]] || "$VENV/bin/pip" install --quiet --no-compile --no-deps --target "$VENV/$1" "${@:2}"
}

install_trace_readers() {
  install_python_packages tests/requirements-readers.txt
  # Their own lists would bring TensorBoard and Jupyter, which no test opens.
  "$VENV/bin/pip" install --quiet --no-compile --no-deps HolisticTraceAnalysis==0.5.0 torch-tb-profiler==0.4.3
  # This package carries nsys too.
  if [[ ! -d $VENV/nsight ]] && ! command -v nsys >/dev/null && command -v micromamba >/dev/null; then
    say "installing Nsight"
    quietly micromamba create --yes --prefix "$VENV/nsight" --channel conda-forge --no-deps nsight-compute=2025.3.1
  fi
}

install_references() {
  install_packages "${TEST_PACKAGES[@]}" chromium valgrind
  install_python_packages tests/requirements.txt
  install_python_packages bench/python/requirements-pytorch.txt
  install_python_packages tests/requirements-references.txt
  install_python_packages bench/python/requirements-llama-cpp.txt
  install_apart cutlass nvidia-cutlass==4.2.0.0
  install_apart disassembler nvidia-cuda-cuobjdump==13.5.76 nvidia-cuda-nvdisasm==13.5.76
  install_trace_readers
}

# Shows the tests where they are.
use_references() {
  local nsys
  for nsys in "$VENV"/nsight/*/host/target-linux-*/nsys; do [[ ! -x $nsys ]] || PATH=${nsys%/*}:$PATH; done
  PATH=$PATH:$VENV/disassembler/nvidia/cu13/bin
  export FLOORLINE_TEST_CHECKPOINTS=1
}
