# Writes FUNCTION.cpp, which defines that function as the names and texts of the files, and adds it to TARGET.
function(floorline_embed target function)
  set(entries "")
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  file(CONFIGURE OUTPUT ${function}.cpp @ONLY CONTENT [[
#include <initializer_list>
#include <span>

#include "base/embedded_file.h"

namespace floorline {

std::span<const EmbeddedFile> @function@() {
  static const std::initializer_list<EmbeddedFile> kFiles{@entries@};
  return kFiles;
}

}  // namespace floorline
]])
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE ${source})
endfunction()
