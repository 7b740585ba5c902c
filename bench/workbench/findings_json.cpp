#include "bench/workbench/findings.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

Json kernel_json(const ShapeFindings& shape, const KernelFindings& found) {
  const auto per_second = [&](int64_t amount) {
    return found.rated_us() ? Json(1e6 * amount / *found.rated_us()) : Json();
  };
  const Verdict verdict = found.verdict.value_or(Verdict());
  return {{"op", name_of(shape.op)},
          {"shape", shape_text(shape.op)},
          {"dtype", name_in(kPrecisionNames, shape.precision)},
          {"steps", shape.uses},
          {"merged", or_null(shape.is_taken)},
          {"variant", found.kernel.name},
          {"candidate", found.kernel.candidate},
          {"origin", name_of(found.kernel.origin)},
          {"experimental", found.kernel.is_experimental},
          {"needs", text_or_null(found.need)},
          {"chosen", found.is_chosen},
          {"tuning_key", shape_key(shape.op)},
          {"tuned_us", or_null(found.tuned_us)},
          {"fault", or_null(verdict.fault)},
          {"error", or_null(verdict.error)},
          {"share_of_bound", verdict.error ? Json(verdict.share_of_bound) : Json()},
          {"hot_us", or_null(found.hot_us)},
          {"cold_us", or_null(found.cold_us)},
          {"floor_us", shape.ceilings ? Json(shape.cost.floor_us(*shape.ceilings)) : Json()},
          {"hot_under_floor", text_or_null(beaten_floor(shape, found.hot_us))},
          {"cold_under_floor", text_or_null(beaten_floor(shape, found.cold_us))},
          {"flops", shape.cost.flops},
          {"bytes", shape.cost.bytes},
          {"flops_per_second", per_second(shape.cost.flops)},
          {"bytes_per_second", per_second(shape.cost.bytes)},
          {"registers", found.launch ? Json(found.launch->registers) : Json()},
          {"shared_bytes", found.launch ? Json(found.launch->shared_bytes) : Json()}};
}

}  // namespace

Json findings_json(const ShapeFindings& shape) {
  Json rows = Json::array();
  for (const KernelFindings& found : shape.kernels) rows.push_back(kernel_json(shape, found));
  return rows;
}

Json lost_library_json(std::string_view file, std::string_view fault) {
  Json row = kernel_json({.op = Add{}}, {});
  for (Json& value : row) value = nullptr;
  row.update({{"variant", file}, {"origin", name_of(Origin::kPlugin)}, {"fault", fault}});
  return row;
}

Json catalog_json(std::span<const Op> ops, const Catalog& catalog, DeviceKind device) {
  Json rows = Json::array();
  for (const Op& op : ops)
    for (const Kernel& row : catalog.table_for(op, device))
      rows.push_back({{"op", name_of(op)},
                      {"variant", row.name},
                      {"origin", name_of(row.origin)},
                      {"experimental", row.is_experimental}});
  return rows;
}

}  // namespace floorline
