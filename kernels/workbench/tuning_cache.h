#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/embedded_file.h"
#include "kernels/registry/op.h"

namespace floorline {

using KernelTimes =
    std::map<std::string, double, std::less<>>;  // In µs, by Kernel::label(). Infinite if it did not run.

// The tuning caches that come with floorline: the files in tables/.
std::span<const EmbeddedFile> shipped_tables();

// The times that tuning has taken on one kind of device, in a file that any number of processes may share.
// docs/tuning.md gives its format.
class TuningCache {
 public:
  using Warn = std::function<void(const std::string&)>;
  using Entries = std::map<std::string, KernelTimes>;  // By shape_key().

  struct Neighbour {
    KernelTimes times;
    bool is_same_shape = false;
  };

  // Times taken with overlapping launches have a file of their own, and so do those taken with other libraries than the
  // first file's. One that is damaged is renamed, and `warn` says so. Of `tables`, the device's is read too.
  TuningCache(const std::filesystem::path& folder, const Device& device, KernelOptions kernel_options, Warn warn,
              std::span<const EmbeddedFile> tables = {});

  const std::filesystem::path& file() const { return file_; }

  KernelTimes find(const Op& op) const;  // In the file, at this very shape.

  // The entries in the op's bucket, the nearest first: the file's, and then the table's.
  std::vector<Neighbour> find_in_bucket(const Op& op) const;

  // Joins them to what the file holds by now. Throws if it cannot be written, but finds them from then on even so.
  void store(const Op& op, const KernelTimes& times);

 private:
  void read();
  void read_table(const EmbeddedFile& table);
  void set_aside(std::string_view ending, std::string_view reason) const;

  std::string device_;
  std::map<std::string, std::string> versions_;
  std::filesystem::path file_;
  std::filesystem::path file_for_versions_;
  Warn warn_;
  Entries entries_;
  Entries table_;
};

}  // namespace floorline
