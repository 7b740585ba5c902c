# Language level, warnings and sanitizers, for every target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Most of a file's time goes on its headers, so compiling files together halves a cold build. The price is that names in
# anonymous namespaces must differ within a target.
option(CMAKE_UNITY_BUILD "Compile a target's files in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

# Designated initializers leave out fields on purpose.
set(cxx_options -Wall -Wextra -Wno-missing-field-initializers)
if(FLOORLINE_WERROR)
  list(APPEND cxx_options -Werror)
endif()
if(FLOORLINE_SANITIZE)
  list(APPEND cxx_options -fsanitize=${FLOORLINE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FLOORLINE_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>")
