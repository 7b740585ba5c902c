find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

set(commit_header ${CMAKE_CURRENT_BINARY_DIR}/floorline_commit.h)
add_custom_target(floorline_commit BYPRODUCTS ${commit_header}
                  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DHEADER=${commit_header}
                          -P ${PROJECT_SOURCE_DIR}/cmake/WriteCommit.cmake)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
file(GLOB parser_sources cli/main.cpp cli/*_options.cpp)
file(GLOB json_sources report/json_documents.cpp report/profile_json.cpp report/trace*.cpp measure/ceiling_cache.cpp)
file(GLOB sweep_sources sweep/*.cpp compare/*.cpp results/*.cpp cli/delivery.cpp cli/points.cpp cli/serve.cpp
     cli/checkpoint_files.cpp cli/copy_result.cpp cli/destinations.cpp cli/file_use.cpp
     cli/stored.cpp cli/sweep.cpp cli/sweep_saver.cpp cli/swept_work.cpp
     cli/kernels.cpp cli/kernel_effects.cpp cli/kernel_plugins.cpp
     cli/kernel_shapes.cpp cli/kernel_workbench.cpp workbench/*.cpp hf_benchmark/*.cpp)
list(REMOVE_ITEM sources ${parser_sources} ${json_sources} ${sweep_sources})
add_library(floorline_json OBJECT ${json_sources})
target_compile_definitions(floorline_json PRIVATE FLOORLINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(floorline_json PRIVATE floorline_engine)

add_library(floorline_bench STATIC ${sources} $<TARGET_OBJECTS:floorline_json>)
add_dependencies(floorline_bench floorline_commit)
set_source_files_properties(measure/environment.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # Each commit rebuilds it.
target_include_directories(floorline_bench PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(floorline_bench PUBLIC FLOORLINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(floorline_bench PUBLIC floorline_engine PRIVATE ${CSV_LIBRARY} ZLIB::ZLIB)

add_library(floorline_sweeps STATIC ${sweep_sources})
target_link_libraries(floorline_sweeps PUBLIC floorline_bench PRIVATE ZLIB::ZLIB)
file(GLOB baselines CONFIGURE_DEPENDS python/baselines/*.py)
floorline_embed(floorline_sweeps baseline_files ${baselines} ${PROJECT_SOURCE_DIR}/examples/train_mnist.py)
file(GLOB page CONFIGURE_DEPENDS page/*)
floorline_embed(floorline_sweeps page_files ${page})

add_library(floorline_main OBJECT ${parser_sources})
target_link_libraries(floorline_main PUBLIC floorline_sweeps PRIVATE CLI11::CLI11)

# These run once, and are slow to optimise. With -O0, the whole program would link to their copies of inline functions.
foreach(target floorline_main floorline_json floorline_sweeps)
  target_compile_options(${target} PRIVATE -O1)
endforeach()

if(TARGET floorline_native)
  add_executable(floorline)
  target_link_libraries(floorline PRIVATE floorline_main floorline_native)
endif()
if(FLOORLINE_HAS_CUDA AND FLOORLINE_TESTS)
  add_executable(floorline-emulated)
  target_link_libraries(floorline-emulated PRIVATE floorline_main floorline_emulator)
  set_target_properties(floorline-emulated PROPERTIES ENABLE_EXPORTS ON) # Plugins call into the emulator.
endif()
if(FLOORLINE_SANITIZE)
  # No sanitized test starts the program, so it is built only when named.
  foreach(target floorline_main floorline floorline-emulated)
    if(TARGET ${target})
      set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
  endforeach()
endif()
