# Finds the CUDA toolkit, if there is one, and sets:
#   FLOORLINE_HAS_CUDA   its headers are there, so the CUDA host code and the emulator are built
#   FLOORLINE_HAS_NVCC   the kernels are also compiled for real GPUs, which a sanitizer build skips

set(FLOORLINE_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")

# A build folder may be shared with machines that have other GPUs, or none, so it serves each that it has seen.
# scripts/lib/setup.sh reads this list.
include(${CMAKE_CURRENT_LIST_DIR}/Architectures.cmake)
floorline_list_gpus(gpus)
list(PREPEND gpus ${FLOORLINE_SEEN_GPUS})
list(REMOVE_DUPLICATES gpus)
set(FLOORLINE_SEEN_GPUS "${gpus}" CACHE INTERNAL "")

set(FLOORLINE_HAS_CUDA OFF)
set(FLOORLINE_HAS_NVCC OFF)
if(FLOORLINE_CUDA STREQUAL "AUTO")
  find_package(CUDAToolkit 12 QUIET)
elseif(FLOORLINE_CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
endif()
if(NOT CUDAToolkit_FOUND)
  message(STATUS "floorline: building without CUDA")
  return()
endif()

set(FLOORLINE_HAS_CUDA ON)
if(FLOORLINE_SANITIZE)
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()

# Machine code runs on the later GPUs of its major version, so these cover every GPU from the T4 to the H200. Later ones
# get sm_80's PTX, which the driver takes over 10 s to compile, in every process if it cannot write its cache.
set(FLOORLINE_ABSENT_GPUS "75-real;80;90a-real" CACHE STRING "The architectures to compile for until a GPU is seen")

if(DEFINED ENV{CUDAARCHS}) # CMake itself reads it only in a new build folder.
  set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING "The GPUs to compile for")
endif()
if("${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "")
  floorline_architectures_for(CMAKE_CUDA_ARCHITECTURES ${FLOORLINE_SEEN_GPUS})
endif()
if("${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "")
  set(CMAKE_CUDA_ARCHITECTURES ${FLOORLINE_ABSENT_GPUS})
endif()

set(CMAKE_CUDA_RUNTIME_LIBRARY None) # Each program links the real runtime or the emulator's.
enable_language(CUDA)
set(FLOORLINE_HAS_NVCC ON)
message(STATUS "floorline: CUDA ${CUDAToolkit_VERSION} for ${CMAKE_CUDA_ARCHITECTURES}")

# CMake 3.25 knows no C++20 flag for nvcc. Line information lets Nsight Compute show source, at no cost in speed, and
# compression takes back the room that it costs.
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_STANDARD_REQUIRED OFF)
set(cuda_options -std=c++20 --expt-relaxed-constexpr -lineinfo -Xfatbin=-compress-all -Xptxas=-warn-spills,-warn-lmem-usage)
if(FLOORLINE_WERROR)
  list(APPEND cuda_options -Werror=all-warnings)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")

# An object library of .cu files. Tools that read compile_commands.json get the emulator's entries for them instead.
function(floorline_compile_for_gpus target)
  add_library(${target} OBJECT ${ARGN})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
endfunction()
