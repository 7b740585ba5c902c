#include "weights/model_file_contents.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json_file.h"
#include "base/whole_file.h"

namespace floorline {

void refuse_lfs_pointer(const std::filesystem::path& path, std::string_view contents) {
  if (contents.starts_with("version https://") && contents.substr(0, 256).find("\noid sha256:") != contents.npos)
    fail("{} is a Git LFS pointer, not the file itself. Run \"git lfs pull\" in its folder.", path.string());
}

std::string read_model_file(const std::filesystem::path& path, int64_t most_bytes) {
  std::string contents = read_file(path, most_bytes);
  refuse_lfs_pointer(path, contents);
  return contents;
}

nlohmann::json read_model_json(const std::filesystem::path& path) {
  return parse_json(read_model_file(path, kMostJsonBytes), path.string());
}

}  // namespace floorline
