find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# A file's name says where it belongs: cuda/* and */cuda_*.cpp are CUDA host code, and *.cu are kernels.
file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
file(GLOB cuda_host_sources CONFIGURE_DEPENDS cuda/*.cpp cuda/device/*.cpp */cuda_*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS */*.cu)
list(REMOVE_ITEM sources ${cuda_host_sources})
if(NOT FLOORLINE_HAS_CUPTI)
  list(FILTER cuda_host_sources EXCLUDE REGEX "cupti[^/]*$")
endif()

# A kernel file's headers take longer to compile than its kernels, so most are compiled as one, which CMake cannot do for
# CUDA. Those that are tuned most stay apart, and rebuild quickly.
set(batched_kernels ${kernel_sources})
list(FILTER batched_kernels EXCLUDE REGEX "/(linear|attention)/(wgmma|tensor_core|skinny|matrix_vector)\\.cu$")
if(CMAKE_UNITY_BUILD)
  list(REMOVE_ITEM kernel_sources ${batched_kernels})
  list(JOIN batched_kernels "\"\n#include \"" includes)
  file(CONFIGURE OUTPUT batch.cu CONTENT "#include \"${includes}\"\n")
  list(PREPEND kernel_sources ${CMAKE_CURRENT_BINARY_DIR}/batch.cu)
endif()

# The same goes for the CPU's short kernels. Each names itself as the file for Highway to include again, so the batch
# says that it is that file both before them and after.
if(CMAKE_UNITY_BUILD)
  file(GLOB short_kernels CONFIGURE_DEPENDS */cpu_vector.cpp)
  list(REMOVE_ITEM sources ${short_kernels})
  list(JOIN short_kernels "\"\n#include \"" includes)
  set(batch ${CMAKE_CURRENT_BINARY_DIR}/cpu_batch.cpp)
  set(itself "#undef HWY_TARGET_INCLUDE\n#define HWY_TARGET_INCLUDE \"${batch}\"\n")
  file(CONFIGURE OUTPUT ${batch} CONTENT "#include \"kernels/cpu/targets.h\"\n${itself}\
#include <hwy/foreach_target.h>\n#include \"${includes}\"\n${itself}")
  list(APPEND sources ${batch})
endif()

# Highway includes each of these files again for every instruction set.
foreach(source IN LISTS sources)
  file(STRINGS ${source} includes_itself REGEX "^#define HWY_TARGET_INCLUDE")
  if(includes_itself)
    set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endforeach()

# A test counts tasks by having the linker divert the calls to this file.
set_source_files_properties(cpu/threads.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(floorline_kernels STATIC ${sources})
target_link_libraries(floorline_kernels PUBLIC floorline_weights PRIVATE hwy::hwy OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_compile_definitions(floorline_kernels PUBLIC FLOORLINE_CUDA=$<BOOL:${FLOORLINE_HAS_CUDA}>)
file(GLOB tables CONFIGURE_DEPENDS workbench/tables/*.json)
floorline_embed(floorline_kernels shipped_tables ${tables})

if(FLOORLINE_HAS_CUDA)
  target_sources(floorline_kernels PRIVATE ${cuda_host_sources})
  target_include_directories(floorline_kernels SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  set(FLOORLINE_KERNEL_SOURCES ${kernel_sources} PARENT_SCOPE)
else()
  target_sources(floorline_kernels PRIVATE cuda/absent/device.cpp)
endif()

if(FLOORLINE_HAS_CUPTI)
  target_include_directories(floorline_kernels SYSTEM PUBLIC ${FLOORLINE_CUPTI_INCLUDE})
  set_property(SOURCE cuda/device/device.cpp cuda/nvidia_libraries.cpp APPEND PROPERTY COMPILE_DEFINITIONS FLOORLINE_CUPTI)
endif()

# The CUDA host code is compiled once. A program then links either this, for real GPUs, or floorline_emulator.
if(FLOORLINE_HAS_NVCC)
  floorline_compile_for_gpus(floorline_gpu_kernels ${kernel_sources})
  add_library(floorline_native OBJECT cuda/native/library.cpp)
  target_link_libraries(floorline_native PUBLIC floorline_kernels CUDA::cudart_static ${CMAKE_DL_LIBS}
                        INTERFACE $<TARGET_OBJECTS:floorline_gpu_kernels>)
  target_compile_definitions(floorline_native PRIVATE FLOORLINE_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}"
                             FLOORLINE_TOOLKIT_ROOT="${CUDAToolkit_BIN_DIR}/..")
elseif(NOT FLOORLINE_HAS_CUDA)
  add_library(floorline_native INTERFACE)
endif()
