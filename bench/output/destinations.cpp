#include "bench/output/destinations.h"

#include <sys/stat.h>

#include <cerrno>
#include <map>
#include <optional>
#include <tuple>

#include "base/error.h"
#include "base/whole_file.h"
#include "bench/result/result_file.h"
#include "weights/hub/checkpoint_files.h"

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

void check_all_differ(const FileUse& use, const std::vector<NamedFile>& outputs) {
  std::map<FileIdentity, std::string> taken;  // With its description.
  const auto take = [&](const fs::path& path, const std::string& description) {
    if (const auto identity = identity_of(path)) taken.try_emplace(*identity, description);
  };
  const auto take_for_output = [&](const NamedFile& output) {
    if (const auto identity = identity_of(output.path); identity && taken.contains(*identity))
      fail("{} would replace {}: they are the same file. Name another file.", describe_file(output), taken[*identity]);
    take(output.path, describe_file(output));
  };
  for (const NamedFile& input : use.inputs) take(input.path, describe_file(input));
  if (!outputs.empty() || identity_of("/dev/stdout"))
    for (const std::string& model : use.models)
      for (const fs::path& file : files_of_model(model)) take(file, "the model's file " + file.string());
  take_for_output({"stdout", "/dev/stdout"});
  take("/dev/stderr", "stderr");
  for (const NamedFile& output : outputs) {
    take_for_output(output);
    if (identity_of(output.path) && is_checkpoint_file(output.path, use.models))
      fail("{}: a checkpoint's libraries read this file, so writing it would change the model. Name another file.",
           describe_file(output));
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
