cmake_minimum_required(VERSION 3.25)

# CMake's own default is no optimization, whose timings mean nothing. These must come before project().
set(CMAKE_BUILD_TYPE Release CACHE STRING "Release or Debug")
set(CMAKE_CXX_FLAGS_RELEASE -O2 CACHE STRING "Compiler flags of a Release build")

project(floorline VERSION 0.1.0 LANGUAGES CXX)

option(FLOORLINE_TESTS "Build the tests and the emulator" ON)
option(FLOORLINE_PYTHON "Build the Python package, into python/ in the build folder" OFF)
option(FLOORLINE_WERROR "Treat warnings as errors" OFF)
set(FLOORLINE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

include(cmake/Compiler.cmake)
include(cmake/Cuda.cmake)
include(cmake/Cupti.cmake)
include(cmake/Embed.cmake)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)

add_subdirectory(base)
add_subdirectory(weights)
add_subdirectory(tokenizer)
add_subdirectory(kernels)
add_subdirectory(engine)
add_subdirectory(bench)
add_subdirectory(examples)
include(cmake/Sanitized.cmake)

if(TARGET floorline_library)
  include(cmake/Install.cmake)
endif()
if(FLOORLINE_PYTHON)
  add_subdirectory(python)
endif()

if(FLOORLINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
