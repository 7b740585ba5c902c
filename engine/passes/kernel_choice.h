#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/workbench/catalog.h"

namespace floorline {

// Which variants the user wants.
struct KernelChoice {
  enum class Family { kAuto, kLibrary, kOwn };

  struct Named {
    std::string variant;
    std::optional<int> candidate;
    bool may_fall_back = false;  // At shapes that it does not support.
  };

  Family family = Family::kAuto;
  bool takes_experimental = false;
  std::map<std::string, Named, std::less<>> named;  // By op.
  Catalog catalog;

  // Items with commas between: "auto", "library", "own", "experimental" or "OP=NAME[:N][+auto]". Throws on a name that
  // the catalog lacks.
  static KernelChoice parse(std::string_view text, DeviceKind device, Catalog catalog = {});
};

}  // namespace floorline
