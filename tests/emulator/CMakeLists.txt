find_package(Boost REQUIRED CONFIG COMPONENTS context)

add_library(floorline_emulator_runtime OBJECT
            access_checks.cpp cublas_lt.cpp device_memory.cpp fiber.cpp guarded_memory.cpp machine.cpp matmul.cpp
            runtime.cpp runtime_memory.cpp runtime_state.cpp runtime_streams.cpp scheduler.cpp warp.cpp warpgroup.cpp)
target_link_libraries(floorline_emulator_runtime PUBLIC floorline_kernels Boost::context
                      INTERFACE $<TARGET_OBJECTS:floorline_emulator_runtime>)
target_sources(floorline_emulator_runtime PRIVATE async_proxy.cpp driver.cpp mbarrier.cpp tma.cpp)
target_sources(floorline_emulator_runtime PRIVATE convolution.cpp cudnn.cpp cudnn_attention.cpp cudnn_descriptor.cpp)
set_source_files_properties(cudnn.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # It shares names with cublas_lt.cpp.
if(FLOORLINE_HAS_CUPTI)
  target_sources(floorline_emulator_runtime PRIVATE cupti.cpp symbols.cpp)
  set_source_files_properties(cupti.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # It shares names with cublas_lt.cpp.
  set_property(SOURCE machine.cpp APPEND PROPERTY COMPILE_DEFINITIONS FLOORLINE_CUPTI)
endif()
# ThreadSanitizer should watch the kernels, not the scheduler that runs on their threads.
target_compile_options(floorline_emulator_runtime PRIVATE -O2 -fno-sanitize=thread)
foreach(sanitizer IN ITEMS address thread)
  string(TOUPPER ${sanitizer} upper)
  string(REGEX MATCH ${sanitizer} found "${FLOORLINE_SANITIZE}")
  target_compile_definitions(floorline_emulator_runtime PUBLIC FLOORLINE_${upper}_SANITIZER=$<BOOL:${found}>)
endforeach()

# A program links this in place of floorline_native.
floorline_compile_for_emulator(floorline_emulator ${FLOORLINE_KERNEL_SOURCES})
target_link_libraries(floorline_emulator PUBLIC floorline_emulator_runtime)

# What holds on a GPU and in the emulator alike.
floorline_device_test(cuda SOURCES cublas_lt_test.cpp device_test.cpp fragment_layouts.cpp wrapper_test.cpp
                      KERNELS wrapper_kernels.cu LIBRARIES floorline_kernels)
floorline_register_on_gpu(cuda h100 *Hopper*)

set(FLOORLINE_CUTLASS_INCLUDE "" CACHE PATH "The folder that holds cute/, to check fragment layouts against")
if(FLOORLINE_CUTLASS_INCLUDE)
  # CuTe includes libcu++, which CUDA 13 keeps in cccl/.
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl)
  target_include_directories(cuda_cases SYSTEM PRIVATE ${FLOORLINE_CUTLASS_INCLUDE} ${cccl})
endif()

# What only the emulator can show.
floorline_compile_for_emulator(planted_bugs planted_bugs_test.cu planted_tma_bugs_test.cu planted_wgmma_bugs_test.cu)
target_link_libraries(planted_bugs PUBLIC floorline_test_support floorline_emulator_runtime)
add_executable(emulator_tests machine_test.cpp cudnn_machine_test.cpp padded_gradients_test.cpp)
target_link_libraries(emulator_tests PRIVATE planted_bugs floorline_emulator)
if(NOT FLOORLINE_SANITIZE MATCHES thread) # Its stand-in for the earlier kernel races with every block, by design.
  target_sources(emulator_tests PRIVATE overlap_test.cpp projection_overlap_test.cpp)
endif()
foreach(target IN ITEMS planted_bugs emulator_tests)
  target_compile_options(${target} PRIVATE ${FLOORLINE_TEST_OPTIMIZATION})
endforeach()
floorline_register_in_both_orders(emulator COMMAND emulator_tests --gtest_death_test_style=threadsafe LABELS emulated races)
