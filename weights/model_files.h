#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace floorline {

// Called as a download proceeds, and last with done_bytes == total_bytes.
using DownloadProgress = std::function<void(std::string_view file, int64_t done_bytes, int64_t total_bytes)>;

// The files of one model: a folder, or a hub repository whose files are fetched when first asked for.
// For one thread at a time.
class ModelFiles {
 public:
  virtual ~ModelFiles() = default;

  // The folder or the repository, for messages.
  virtual std::string name() const = 0;

  // The commit that all the files are from. Empty for a folder.
  virtual std::string commit() const { return ""; }

  // Why that is not the newest commit, where the hub has named a newer one. Else empty.
  virtual std::string why_outdated() const { return ""; }

  // A folder with every file found so far, for another process to read while this object lives.
  virtual std::filesystem::path folder() const { return name(); }

  // Where the file is on this machine, or nothing if the model has no such file.
  virtual std::optional<std::filesystem::path> find(std::string_view file) const = 0;

  // Whether the model has the file, without fetching it.
  virtual bool has(std::string_view file) const = 0;

  // As has(), but also true of a file that the hub could not be asked about.
  virtual bool may_have(std::string_view file) const { return has(file); }

  // The start of a message, with no full stop: "NAME has no WHAT", or why the hub could not be asked for it.
  virtual std::string lacks(std::string_view what) const;
};

std::unique_ptr<ModelFiles> open_model_folder(const std::filesystem::path& folder);

}  // namespace floorline
