#include <fmt/ranges.h>

#include "bench/measure/result.h"
#include "bench/report/format.h"
#include "bench/workbench/findings_report.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

std::string shape_heading(const ShapeFindings& shape) {
  std::string text =
      fmt::format("{} {}, {}", name_of(shape.op), shape_text(shape.op), name_in(kPrecisionNames, shape.precision));
  if (shape.uses > 0 && !shape.is_taken) text += ", " + format_count(shape.uses, "step");
  if (shape.is_taken) text += *shape.is_taken ? ", taken in its parts' place" : ", not taken in its parts' place";
  if (shape.ceilings)
    text += fmt::format(": floor {}, bound by {}", format_duration(shape.cost.floor_us(*shape.ceilings)),
                        shape.cost.is_compute_bound(*shape.ceilings) ? "arithmetic" : "memory");
  return text + '\n';
}

std::string origin_text(const Kernel& kernel) {
  return std::string(kernel.is_experimental ? "experimental" : name_of(kernel.origin));
}

std::string rate_text(const ShapeFindings& shape, double us) {
  return shape.cost.is_compute_bound(*shape.ceilings) ? format_scaled(1e6 * shape.cost.flops / us, "FLOP/s")
                                                      : format_scaled(1e6 * shape.cost.bytes / us, "B/s");
}

std::string remark_on(const KernelFindings& found) {
  if (!found.need.empty()) return "needs " + printable(found.need);
  if (found.has_fault()) return "WRONG";
  return found.is_chosen ? "chosen" : "";
}

}  // namespace

std::string findings_text(const ShapeFindings& shape, KernelAction action, const Screen& screen) {
  using enum Table::Align;
  Table table({{"variant", kLeft},
               {"origin", kLeft, 4},
               {"error"},
               {"of bound", kRight, 3},
               {"tuned µs"},
               {"hot µs"},
               {"cold µs"},
               {"rate"},
               {"/ floor"},
               {"registers", kRight, 1},
               {"shared", kRight, 2},
               {"", kLeft}});
  std::string faults;
  for (const KernelFindings& found : shape.kernels) {
    const bool has_error = found.verdict && found.verdict->error;
    const std::optional<double> us = found.rated_us();
    table.add_row(
        {found.kernel.label(), origin_text(found.kernel), has_error ? fmt::format("{:.1e}", *found.verdict->error) : "",
         has_error ? fmt::format("{:.0f}%", 100 * found.verdict->share_of_bound) : "",
         action == KernelAction::kList || action == KernelAction::kTune ? format_us(found.tuned_us) : "",
         format_us(found.hot_us), format_us(found.cold_us), us ? rate_text(shape, *us) : "",
         us ? fmt::format("{:.2f}x", *us / shape.cost.floor_us(*shape.ceilings)) : "",
         found.launch ? std::to_string(found.launch->registers) : "",
         found.launch ? format_scaled(found.launch->shared_bytes, "B") : "", remark_on(found)},
        found.is_chosen      ? Table::Style::kBold
        : found.need.empty() ? Table::Style::kPlain
                             : Table::Style::kFaint);
    if (found.has_fault())
      faults += fmt::format("{} is wrong: {}.\n", found.kernel.label(), printable(*found.verdict->fault));
  }
  return shape_heading(shape) + table.to_text(screen) + wrap_lines(faults, screen, 2);
}

std::string catalog_text(std::span<const Op> ops, const Catalog& catalog, DeviceKind device, const Screen& screen) {
  std::string text;
  for (const Op& op : ops) {
    std::vector<std::string> variants;
    for (const Kernel& row : catalog.table_for(op, device))
      variants.push_back(row.origin == Origin::kHandWritten && !row.is_experimental
                             ? std::string(row.name)
                             : fmt::format("{} ({})", row.name, origin_text(row)));
    const ShapeForm& form = shape_form(op);
    std::string words;
    for (const char letter : form.words) words += letter == ' ' ? std::string(" +") : std::string(1, letter);
    text += fmt::format("{:<22} {}\n{:<22} --shape {}{}\n", name_of(op), fmt::join(variants, ", "), "", form.sizes,
                        words.empty() ? "" : " [+" + words + "]");
  }
  return wrap_lines(text, screen, 20);
}

}  // namespace floorline
