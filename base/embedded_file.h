#pragma once

#include <string_view>

namespace floorline {

// A file that the program carries, so that it works wherever it is copied. cmake/Embed.cmake makes lists of them.
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

}  // namespace floorline
