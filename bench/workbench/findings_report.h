#pragma once

#include <span>
#include <string>

#include "base/json_value.h"
#include "bench/measure/environment.h"
#include "bench/report/table.h"
#include "bench/workbench/findings.h"
#include "kernels/workbench/catalog.h"

namespace floorline {

constexpr std::string_view name_of(Origin origin) {
  return origin == Origin::kHandWritten ? "own" : origin == Origin::kLibrary ? "library" : "plugin";
}

// Which floor a time is under, if any: "arithmetic", or else "memory". Operands in cache may well beat the second.
std::string_view beaten_floor(const ShapeFindings& shape, std::optional<double> us);

std::string findings_text(const ShapeFindings& shape, KernelAction action, const Screen& screen);
Json findings_json(const ShapeFindings& shape);
Json kernels_document(const Environment& environment);  // All but its results.

// A plugin whose variants are not known, since it did not survive being loaded.
std::string lost_library_text(std::string_view file, std::string_view fault, const Screen& screen);
Json lost_library_json(std::string_view file, std::string_view fault);

// The variants of some ops, at no shape.
std::string catalog_text(std::span<const Op> ops, const Catalog& catalog, DeviceKind device, const Screen& screen);
Json catalog_json(std::span<const Op> ops, const Catalog& catalog, DeviceKind device);

}  // namespace floorline
