find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
floorline_test(bench SOURCES ${sources} LIBRARIES floorline_bench floorline_fake_clock ZLIB::ZLIB ${FLOORLINE_ANY_BACK_END})

foreach(preloaded hidden_library planted_delay)
  add_library(${preloaded} MODULE ${preloaded}.cpp)
  set_target_properties(${preloaded} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

if(FLOORLINE_HAS_CUDA)
  add_library(nvtx_recorder MODULE nvtx_recorder.cpp)
  target_include_directories(nvtx_recorder SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(nvtx_recorder PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

# These join the engine's programs, since one more would not fit in the GPU bundle.
target_sources(engine_cases PRIVATE on_device/timing_test.cpp)
target_link_libraries(engine_cases PUBLIC floorline_measuring)
if(FLOORLINE_HAS_CUPTI)
  target_sources(engine_cases PRIVATE on_device/cupti_test.cpp)
  target_sources(engine_tests_emulated PRIVATE on_device/cupti_machine_test.cpp)
  target_compile_options(engine_tests_emulated PRIVATE ${FLOORLINE_TEST_OPTIMIZATION})
endif()
