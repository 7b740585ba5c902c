#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace floorline {

// A clone made without Git LFS holds a few lines of text in place of each large file.
void refuse_lfs_pointer(const std::filesystem::path& path, std::string_view contents);

// As read_file and read_json, for a file of a model: they also refuse such a pointer.
std::string read_model_file(const std::filesystem::path& path, int64_t most_bytes);
nlohmann::json read_model_json(const std::filesystem::path& path);

}  // namespace floorline
