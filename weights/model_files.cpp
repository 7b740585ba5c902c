#include "weights/model_files.h"

#include <utility>

#include "base/error.h"

namespace floorline {
namespace {

namespace fs = std::filesystem;

class ModelFolder final : public ModelFiles {
 public:
  explicit ModelFolder(fs::path folder) : folder_(std::move(folder)) {}

  std::string name() const override { return folder_; }

  std::optional<fs::path> find(std::string_view file) const override {
    return has(file) ? std::optional(folder_ / file) : std::nullopt;
  }

  // A broken link or an unreadable file counts, so that reading it names the true cause.
  bool has(std::string_view file) const override {
    std::error_code ignored;
    return fs::symlink_status(folder_ / file, ignored).type() != fs::file_type::not_found;
  }

 private:
  fs::path folder_;
};

}  // namespace

std::string ModelFiles::lacks(std::string_view what) const { return fmt::format("{} has no {}", name(), what); }

std::unique_ptr<ModelFiles> open_model_folder(const fs::path& folder) { return std::make_unique<ModelFolder>(folder); }

}  // namespace floorline
