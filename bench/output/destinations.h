#pragma once

#include "base/file_claim.h"
#include "bench/request/request.h"

namespace floorline {

struct NamedFile {
  std::string role;  // For messages: "--output".
  std::filesystem::path path;
  bool may_be_unfinished_sweep = false;  // For an output whose command sees to it that no point is lost.
};

// All that a command reads and writes, besides its standard streams. A file with an empty path is none.
struct FileUse {
  std::vector<std::string> models;
  std::vector<NamedFile> inputs;
  std::vector<NamedFile> outputs;
  std::filesystem::path trace_folder;
};

FileUse file_use(const Request& request);                                   // The files that it names or implies.
std::vector<NamedFile> grid_files(const std::vector<std::string>& models);  // What --grid-csv writes for them.
std::filesystem::path page_file(const Request& request);                    // Of `report`.
std::filesystem::path nsight_report_file(const NsightChoice& nsight);

// The check that every command passes before any work, and its claims on its outputs for as long as this lives.
// Refuses an output that cannot be written, that another process is writing, or that is also an input, a file of a
// checkpoint, another output or an unfinished sweep.
class Destinations {
 public:
  explicit Destinations(const FileUse& use);

 private:
  std::vector<FileClaim> claims_;
};

}  // namespace floorline
