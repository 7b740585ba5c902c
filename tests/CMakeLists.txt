find_package(GTest REQUIRED)
find_package(hwy REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(floorline_test_support STATIC support/files.cpp)
target_link_libraries(floorline_test_support PUBLIC floorline_weights GTest::gmock GTest::gtest_main rapidcheck)
target_compile_definitions(floorline_test_support PRIVATE FLOORLINE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

add_library(floorline_test_processors STATIC support/amx_emulator.cpp support/processors.cpp)
target_link_libraries(floorline_test_processors PUBLIC floorline_kernels PRIVATE GTest::gtest hwy::hwy)

add_library(floorline_fake_clock OBJECT support/fake_clock.cpp)
target_link_options(floorline_fake_clock INTERFACE LINKER:--wrap=nanosleep,--wrap=_ZNSt6chrono3_V212steady_clock3nowEv)

# Tests are many and brief, so building them takes longer than running them.
set(FLOORLINE_TEST_OPTIMIZATION -O0)
if(FLOORLINE_SANITIZE)
  set(FLOORLINE_TEST_OPTIMIZATION -Og)
endif()

# For a program that must link, and runs nothing on a GPU.
set(FLOORLINE_ANY_BACK_END floorline_emulator)
if(TARGET floorline_native)
  set(FLOORLINE_ANY_BACK_END floorline_native)
endif()

function(floorline_register_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "LONG" "" "COMMAND;ENVIRONMENT;LABELS")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1;${test_ENVIRONMENT}" LABELS "${test_LABELS}")
  if(test_LONG) # It starts early, so that it is not left to finish on one core.
    set_tests_properties(${name} PROPERTIES COST 1000)
  endif()
endfunction()

# floorline_test(NAME SOURCES ... LIBRARIES ...): one program, NAME_tests, that touches no device.
function(floorline_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_tests ${test_SOURCES})
  target_compile_options(${name}_tests PRIVATE ${FLOORLINE_TEST_OPTIMIZATION})
  target_link_libraries(${name}_tests PRIVATE floorline_test_support ${test_LIBRARIES})
  floorline_register_test(${name} COMMAND ${name}_tests)
endfunction()

# An object library of .cu files, compiled as C++. They are optimised in every build, or a model would take minutes.
function(floorline_compile_for_emulator target)
  add_library(${target} OBJECT ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(${target} PUBLIC floorline_kernels)
  target_compile_options(${target} PRIVATE -include ${PROJECT_SOURCE_DIR}/tests/emulator/shim.h
                         -O1 -fstrict-aliasing -Wstrict-aliasing=2 -Wno-unknown-pragmas -Wno-psabi)
endfunction()

function(floorline_register_in_both_orders name)
  foreach(order forward reverse)
    floorline_register_test(${name}.${order} ENVIRONMENT FLOORLINE_EMULATOR_ORDER=${order} ${ARGN})
  endforeach()
endfunction()

# Runs some of a device test's cases again, with the emulator as an h100 or a t4.
function(floorline_register_on_gpu name gpu filter)
  if(TARGET floorline_emulator)
    floorline_register_in_both_orders(${name}.${gpu} FLOORLINE_EMULATOR_GPU=${gpu}
                                      COMMAND ${name}_tests_emulated --gtest_filter=${filter} LABELS emulated)
  endif()
endfunction()

# floorline_device_test(NAME SOURCES ... KERNELS ... LIBRARIES ...): the same tests linked twice. NAME_tests has the
# real CUDA libraries, and NAME_tests_emulated the emulator. Tests with "Cuda" in their name need one or the other.
# KERNELS are .cu files, compiled for each.
function(floorline_device_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;KERNELS;LIBRARIES")
  add_library(${name}_cases OBJECT ${test_SOURCES})
  target_compile_options(${name}_cases PRIVATE ${FLOORLINE_TEST_OPTIMIZATION})
  target_link_libraries(${name}_cases PUBLIC floorline_test_support ${test_LIBRARIES})

  set(cpu_program ${name}_tests)
  if(TARGET floorline_native)
    add_executable(${name}_tests)
    target_link_libraries(${name}_tests PRIVATE ${name}_cases floorline_native)
    floorline_register_test(${name}.gpu COMMAND ${name}_tests --gtest_filter=*Cuda* LABELS gpu)
  else()
    set(cpu_program ${name}_tests_emulated)
  endif()
  if(TARGET floorline_emulator)
    add_executable(${name}_tests_emulated)
    target_link_libraries(${name}_tests_emulated PRIVATE ${name}_cases floorline_emulator)
    floorline_register_in_both_orders(${name}.emulated COMMAND ${name}_tests_emulated --gtest_filter=*Cuda*-*Hopper*
                                      LABELS emulated LONG)
  endif()

  if(test_KERNELS AND FLOORLINE_HAS_CUDA)
    list(TRANSFORM test_KERNELS PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE originals)
    floorline_compile_for_emulator(${name}_emulated_kernels ${originals})
    target_link_libraries(${name}_tests_emulated PRIVATE ${name}_emulated_kernels)
  endif()
  if(test_KERNELS AND FLOORLINE_HAS_NVCC)
    # A file has one language in a folder, and by now that is C++, so nvcc gets files that include these.
    foreach(kernel IN LISTS test_KERNELS)
      file(CONFIGURE OUTPUT ${kernel} CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/${kernel}\"\n")
    endforeach()
    list(TRANSFORM test_KERNELS PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
    floorline_compile_for_gpus(${name}_gpu_kernels ${test_KERNELS})
    target_link_libraries(${name}_tests PRIVATE ${name}_gpu_kernels)
  endif()
  floorline_register_test(${name}.cpu COMMAND ${cpu_program} --gtest_filter=-*Cuda*)
endfunction()

if(FLOORLINE_HAS_CUDA)
  add_subdirectory(emulator)
endif()
add_subdirectory(weights)
add_subdirectory(base)
add_subdirectory(tokenizer)
add_subdirectory(kernels)
add_subdirectory(engine)
add_subdirectory(api)
add_subdirectory(bench)
add_subdirectory(fuzz)

if(NOT FLOORLINE_HAS_CUDA)
  return()
endif()

add_subdirectory(microbenchmarks)
add_subdirectory(tuning)

# For scripts/kernel-coverage: the op tests and the device's, with kernels that count the lines they execute.
floorline_compile_for_emulator(counting_kernels ${FLOORLINE_KERNEL_SOURCES})
target_link_libraries(counting_kernels PUBLIC floorline_emulator_runtime)
target_compile_options(counting_kernels PRIVATE --coverage -fprofile-abs-path)
add_executable(kernel_coverage_tests)
target_link_libraries(kernel_coverage_tests PRIVATE kernels_cases cuda_cases cuda_emulated_kernels counting_kernels)
target_link_options(kernel_coverage_tests PRIVATE --coverage)
set_target_properties(counting_kernels kernel_coverage_tests PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)

# The tests build these elsewhere, as a user would. This puts them in the list that the linter reads.
floorline_compile_for_emulator(example_plugins ../examples/plugin/plain_norm.cpp ../examples/plugin/warp_linear.cu)
set_target_properties(example_plugins PROPERTIES EXCLUDE_FROM_ALL ON)

# ThreadSanitizer finds a race in either order.
if(FLOORLINE_SANITIZE MATCHES thread)
  add_custom_target(race_tests DEPENDS api_tests emulator_tests kernels_tests_emulated)
  foreach(shard RANGE 3)
    floorline_register_test(kernels.races.${shard} ENVIRONMENT GTEST_TOTAL_SHARDS=4 GTEST_SHARD_INDEX=${shard} LABELS races LONG
                            COMMAND kernels_tests_emulated --gtest_filter=EveryVariant.*/Cuda:TrainingOps.*/Cuda:GenerationOps.C*d*/Cuda)
  endforeach()
  floorline_register_test(threads.races COMMAND kernels_tests_emulated --gtest_filter=Threads.* LABELS races)
  floorline_register_test(kernels.h100.races COMMAND kernels_tests_emulated --gtest_filter=*.OfLinearInTiles*/Cuda:*.OfLinearNorm/Cuda
                          ENVIRONMENT FLOORLINE_EMULATOR_GPU=h100 LABELS races)
endif()
