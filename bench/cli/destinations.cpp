#include "bench/cli/destinations.h"

#include <sys/stat.h>

#include <cerrno>
#include <map>
#include <optional>
#include <tuple>

#include "base/error.h"
#include "base/whole_file.h"
#include "bench/cli/checkpoint_files.h"
#include "bench/results/result_file.h"

namespace floorline {
namespace {

namespace fs = std::filesystem;

// The same for every spelling of a file and every link to it: its inode, or its folder's and its name to be.
using FileIdentity = std::tuple<dev_t, ino_t, std::string>;

// Nothing for a pipe, a terminal or a device, where no write replaces another.
std::optional<FileIdentity> identity_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0)
    return S_ISREG(status.st_mode) ? std::optional(FileIdentity(status.st_dev, status.st_ino, "")) : std::nullopt;
  if (path.empty() || errno != ENOENT) return std::nullopt;
  const fs::path destination = destination_of(path);
  if (stat(destination.parent_path().c_str(), &status) != 0) return std::nullopt;
  return FileIdentity(status.st_dev, status.st_ino, destination.filename());
}

std::string describe_file(const NamedFile& file) {
  return file.role.starts_with("std") ? file.role : fmt::format("{} {}", file.role, file.path.string());
}

// The outermost of the folders that would be made for it, or nothing. Those within it can be no other file.
fs::path first_new_folder(const fs::path& folder) {
  fs::path first;
  std::error_code absent;
  for (fs::path path = folder; path.has_relative_path() && !fs::exists(path, absent); path = path.parent_path())
    first = path;
  return first;
}

class TakenFiles {
 public:
  void add(const fs::path& path, const std::string& description) {
    if (const auto identity = identity_of(path)) descriptions_.try_emplace(*identity, description);
  }

  void refuse_if_taken(const NamedFile& output) const {
    const std::optional<FileIdentity> identity = identity_of(output.path);
    if (identity && descriptions_.contains(*identity))
      fail("{} would replace {}: they are the same file. Name another file.", describe_file(output),
           descriptions_.at(*identity));
  }

 private:
  std::map<FileIdentity, std::string> descriptions_;
};

void check_all_differ(const FileUse& use, const std::vector<NamedFile>& outputs) {
  const NamedFile standard_output{"stdout", "/dev/stdout"};
  TakenFiles taken;
  for (const NamedFile& input : use.inputs) taken.add(input.path, describe_file(input));
  if (!outputs.empty() || identity_of(standard_output.path))
    for (const std::string& model : use.models)
      for (const fs::path& file : files_of_model(model)) taken.add(file, "the model's file " + file.string());
  taken.refuse_if_taken(standard_output);
  taken.add(standard_output.path, standard_output.role);
  taken.add("/dev/stderr", "stderr");

  for (const NamedFile& output : outputs) {
    taken.refuse_if_taken(output);
    if (identity_of(output.path) && is_checkpoint_file(output.path, use.models))
      fail("{}: a checkpoint's libraries read this file, so writing it would change the model. Name another file.",
           describe_file(output));
    taken.add(output.path, describe_file(output));
  }
}

}  // namespace

Destinations::Destinations(const FileUse& use) {
  std::vector<NamedFile> files = use.outputs;
  std::erase_if(files, [](const NamedFile& file) { return file.path.empty(); });
  for (const NamedFile& file : files) check_writable(file.path);

  std::vector<NamedFile> made = files;
  if (const fs::path folder = first_new_folder(use.trace_folder); !folder.empty()) made.push_back({"--trace", folder});
  check_all_differ(use, made);

  for (const NamedFile& file : files) {
    if (!identity_of(file.path)) continue;
    if (!claims_.emplace_back(file.path).is_held())
      fail("{}: another floorline process is writing this file. Wait for it, or name another file.",
           describe_file(file));
    if (!file.may_be_unfinished_sweep && read_unfinished_sweep(file.path))
      fail(
          "{} holds a sweep that has not finished. Finish it with the command that began it, delete it, or name "
          "another file.",
          describe_file(file));
  }
}

}  // namespace floorline
