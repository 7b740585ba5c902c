#pragma once

#include <algorithm>
#include <filesystem>
#include <string_view>

namespace floorline {

// Whether a name from a file or a server, appended to a folder's path, leads to something inside that folder.
inline bool is_inner_path(std::string_view name) {
  const std::filesystem::path path(name);
  const auto is_control = [](unsigned char c) { return c < ' '; };
  const auto is_no_name = [](const std::filesystem::path& part) { return part.empty() || part == "." || part == ".."; };
  return !name.empty() && path.is_relative() && std::ranges::none_of(name, is_control) &&
         std::none_of(path.begin(), path.end(), is_no_name);
}

}  // namespace floorline
