#include "weights/hub/partial_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <utility>
#include <vector>

#include "base/open_file.h"
#include "weights/hub/cache.h"

namespace floorline::hub {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::minutes kAbandonedAfter{2};

// Not those that transformers is writing, which have only a random word before ".incomplete".
std::vector<fs::path> partial_files_of(const fs::path& blob) {
  std::vector<fs::path> paths;
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(blob.parent_path(), ignored))
    if (path.native() == blob.native() + ".incomplete" || path.native().starts_with(blob.native() + ".floorline-"))
      paths.push_back(path);
  return paths;
}

bool is_abandoned(const fs::path& path) {
  std::error_code gone;
  return fs::last_write_time(path, gone) < fs::file_time_type::clock::now() - kAbandonedAfter;
}

}  // namespace

PartialFile::PartialFile(fs::path blob)
    : blob_(std::move(blob)),
      path_(fmt::format("{}.floorline-{:08x}.incomplete", blob_.native(), std::random_device()())) {
  const std::vector<fs::path> earlier = partial_files_of(blob_);
  if (earlier.empty()) return;
  const fs::path longest = std::ranges::max(earlier, {}, [](const fs::path& path) { return size_or(path, 0); });

  // A recent one's writer may be alive, so it is copied. If either way fails, the download merely starts over.
  std::error_code ignored;
  if (is_abandoned(longest) && access(longest.c_str(), W_OK) == 0)
    fs::rename(longest, path_, ignored);
  else
    fs::copy_file(longest, path_, ignored);
  for (const fs::path& path : earlier)
    if (is_abandoned(path)) fs::remove(path, ignored);
}

void PartialFile::publish() const {
  if (size_or(blob_, -1) != size_or(path_, 0) && std::rename(path_.c_str(), blob_.c_str()) != 0)
    fail_with_errno(path_, "rename");
  std::error_code ignored;
  for (const fs::path& path : partial_files_of(blob_)) fs::remove(path, ignored);
}

}  // namespace floorline::hub
