add_library(microbenchmarks_main OBJECT main.cpp)
target_link_libraries(microbenchmarks_main PUBLIC floorline_kernels)
target_compile_options(microbenchmarks_main PRIVATE ${FLOORLINE_TEST_OPTIMIZATION})

floorline_compile_for_emulator(emulated_relay ${CMAKE_CURRENT_SOURCE_DIR}/relay.cu)
add_executable(microbenchmarks_emulated)
target_link_libraries(microbenchmarks_emulated PRIVATE microbenchmarks_main emulated_relay floorline_emulator)
floorline_register_in_both_orders(microbenchmarks COMMAND microbenchmarks_emulated LABELS emulated)

if(FLOORLINE_HAS_NVCC)
  # A file has one language in a folder, and by now that is C++.
  file(CONFIGURE OUTPUT relay.cu CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/relay.cu\"\n")
  floorline_compile_for_gpus(gpu_relay ${CMAKE_CURRENT_BINARY_DIR}/relay.cu)
  add_executable(microbenchmarks)
  target_link_libraries(microbenchmarks PRIVATE microbenchmarks_main gpu_relay floorline_native)
endif()
