# For a project of your own, outside this checkout:
#
#   include(PATH/TO/floorline/cmake/FloorlinePlugin.cmake)    or    find_package(floorline)
#   floorline_add_plugin(NAME FILE)
#
# A .cpp file becomes NAME.so, for the CPU. A .cu file becomes NAME.so, for the GPUs in CMAKE_CUDA_ARCHITECTURES (by
# default sm_80 and later, and this machine's), and NAME-emulated.so, for floorline-emulated. The targets have the same
# names.

include(${CMAKE_CURRENT_LIST_DIR}/Architectures.cmake)

option(FLOORLINE_PLUGIN_GPU "Build .cu plugins for real GPUs" ON)
option(FLOORLINE_PLUGIN_EMULATED "Build .cu plugins for the emulator" ON)

function(_floorline_plugin_library name source)
  add_library(${name} MODULE ${source})
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_STANDARD 20 CXX_VISIBILITY_PRESET hidden)
  set(headers ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../include)
  if(TARGET floorline::floorline)
    set(headers $<TARGET_PROPERTY:floorline::floorline,INTERFACE_INCLUDE_DIRECTORIES>)
  endif()
  target_include_directories(${name} PRIVATE ${headers})
  target_compile_options(${name} PRIVATE $<$<CONFIG:>:-O2>) # With no build type, CMake would not optimise.
endfunction()

function(_floorline_gpu_plugin name source)
  _floorline_plugin_library(${name} ${source})
  target_compile_options(${name} PRIVATE -std=c++20 --expt-relaxed-constexpr -lineinfo)
endfunction()

function(_floorline_default_architectures)
  floorline_list_gpus(gpus)
  list(FILTER gpus EXCLUDE REGEX "^[89]\\.")
  floorline_architectures_for(architectures ${gpus})
  list(PREPEND architectures 80 90)
  list(REMOVE_ITEM architectures 80-virtual)
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "The GPUs to compile for")
endfunction()

# A file has one language in a folder, so the C++ compiler gets a file that includes it.
function(_floorline_emulated_plugin name source)
  cmake_path(ABSOLUTE_PATH source)
  set(checkout ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/..)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include \"tests/emulator/checked_shim.h\"\n#include \"${source}\"\n")
  _floorline_plugin_library(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_include_directories(${name} PRIVATE ${checkout})
  target_include_directories(${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_options(${name} PRIVATE -fno-strict-aliasing -Wno-unknown-pragmas)

  # The compiler calls checked_shim.h's functions before every access. Optimised, it would drop a read whose value is unused.
  set(as_calls asan-instrumentation-with-call-threshold=0 asan-stack=0 asan-globals=0)
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    list(TRANSFORM as_calls PREPEND "SHELL:-mllvm -")
  else()
    list(TRANSFORM as_calls PREPEND --param=)
  endif()
  target_compile_options(${name} PRIVATE -O0 -fsanitize=kernel-address ${as_calls})
  target_link_options(${name} PRIVATE LINKER:--wrap=memcpy)
endfunction()

# A macro, since a function cannot enable a language.
macro(floorline_add_plugin name source)
  if(NOT "${source}" MATCHES "\\.cu$")
    _floorline_plugin_library(${name} "${source}")
  else()
    find_package(CUDAToolkit 12 REQUIRED)
    if(FLOORLINE_PLUGIN_EMULATED)
      _floorline_emulated_plugin(${name}-emulated "${source}")
    endif()
    if(FLOORLINE_PLUGIN_GPU)
      if(NOT CMAKE_CUDA_COMPILER)
        set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
      endif()
      if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
        _floorline_default_architectures()
      endif()
      enable_language(CUDA)
      _floorline_gpu_plugin(${name} "${source}")
    endif()
  endif()
endmacro()
