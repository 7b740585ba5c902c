#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "kernels/registry/kernel.h"

namespace floorline {

// The kernels that there are to choose from: floorline's own, and those of any plugins.
class Catalog {
 public:
  // The library stays loaded for good. Throws if it is no plugin for this device. `warn` is told if its source is
  // newer.
  void load_plugin(const std::filesystem::path& file, const DeviceInfo& device,
                   const std::function<void(const std::string&)>& warn);

  // As kernels_for() gives it, with the plugins' rows before the last.
  std::vector<Kernel> table_for(const Op& op, DeviceKind device) const;

 private:
  void add(std::string_view op, const void* variant, DeviceKind device);

  std::multimap<std::string, Kernel, std::less<>> plugged_;  // By op.
};

}  // namespace floorline
