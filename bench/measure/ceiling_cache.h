#pragma once

#include <filesystem>

#include "base/cache_folder.h"
#include "kernels/device.h"

namespace floorline {

// The ceilings that were measured on a device like this one, with its driver and libraries, so that floors stay the
// same from run to run. Each has a small file in the cache folder.
class CeilingCache {
 public:
  CeilingCache(const Device& device, Precision precision);

  std::optional<Ceilings> read() const;        // None if the file is missing, damaged or for another device.
  void write(const Ceilings& ceilings) const;  // Throws if it cannot.

 private:
  std::string device_;
  std::filesystem::path file_;
};

}  // namespace floorline
