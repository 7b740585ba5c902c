#include <fmt/ranges.h>

#include "base/format.h"
#include "base/printable.h"
#include "bench/workbench/findings.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

std::string shape_heading(const ShapeFindings& shape) {
  std::string text =
      fmt::format("{} {}, {}", name_of(shape.op), shape_text(shape.op), name_in(kPrecisionNames, shape.precision));
  if (shape.uses > 0 && !shape.is_taken) text += ", " + format_count(shape.uses, "step");
  if (shape.is_taken) text += *shape.is_taken ? ", taken in its parts' place" : ", not taken in its parts' place";
  if (shape.ceilings)
    text += fmt::format(": floor {}{}, bound by {}", format_duration(shape.cost.floor_us(*shape.ceilings)),
                        shape.ceilings->was_busy ? " (too high: the machine was busy)" : "",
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

// No cache explains it.
bool is_too_fast(const ShapeFindings& shape, const KernelFindings& found) {
  return !beaten_floor(shape, found.cold_us).empty() || beaten_floor(shape, found.hot_us) == "arithmetic";
}

std::string remark_on(const ShapeFindings& shape, const KernelFindings& found) {
  if (!found.need.empty()) return "needs " + printable(found.need);
  if (found.has_fault()) return found.is_lost ? "FAILED" : "WRONG";
  std::vector<std::string_view> remarks;
  if (found.is_chosen) remarks.emplace_back("chosen");
  if (is_too_fast(shape, found)) {
    remarks.emplace_back("UNDER THE FLOOR");
  } else if (!beaten_floor(shape, found.hot_us).empty()) {
    remarks.emplace_back("hot: in cache, under the floor");
  }
  return fmt::to_string(fmt::join(remarks, "; "));
}

std::string fault_line(std::string_view name, bool is_lost, std::string_view fault) {
  return fmt::format("{} {}: {}{}\n", printable(name), is_lost ? "failed" : "is wrong", printable(fault),
                     fault.ends_with('.') ? "" : ".");
}

std::string explanation_of(const ShapeFindings& shape, const KernelFindings& found) {
  if (found.has_fault()) return fault_line(found.kernel.label(), found.is_lost, *found.verdict->fault);
  if (!is_too_fast(shape, found)) return "";
  return fmt::format("{} is under the floor, and no cache explains it: it does less work than is counted{}.\n",
                     found.kernel.label(),
                     shape.ceilings->was_busy ? ", or the busy machine has made the floor too high" : "");
}

}  // namespace

std::string_view beaten_floor(const ShapeFindings& shape, std::optional<double> us) {
  if (!us || !shape.ceilings || *us >= shape.cost.floor_us(*shape.ceilings)) return "";
  return *us < Cost{.flops = shape.cost.flops}.floor_us(*shape.ceilings) ? "arithmetic" : "memory";
}

std::string findings_text(const ShapeFindings& shape, Command action, const Screen& screen) {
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
  std::string explanations;
  for (const KernelFindings& found : shape.kernels) {
    const bool has_error = found.verdict && found.verdict->error;
    const std::optional<double> us = found.rated_us();
    table.add_row(
        {found.kernel.label(), origin_text(found.kernel), has_error ? fmt::format("{:.1e}", *found.verdict->error) : "",
         has_error ? fmt::format("{:.0f}%", 100 * found.verdict->share_of_bound) : "",
         action == Command::kKernelsList || action == Command::kKernelsTune ? format_us(found.tuned_us) : "",
         format_us(found.hot_us), format_us(found.cold_us), us ? rate_text(shape, *us) : "",
         us ? fmt::format("{:.2f}x", *us / shape.cost.floor_us(*shape.ceilings)) : "",
         found.launch ? std::to_string(found.launch->registers) : "",
         found.launch ? format_scaled(found.launch->shared_bytes, "B") : "", remark_on(shape, found)},
        found.is_chosen      ? Table::Style::kBold
        : found.need.empty() ? Table::Style::kPlain
                             : Table::Style::kFaint);
    explanations += explanation_of(shape, found);
  }
  return shape_heading(shape) + table.to_text(screen) + wrap_lines(explanations, screen, 2);
}

std::string lost_library_text(std::string_view file, std::string_view fault, const Screen& screen) {
  using enum Table::Align;
  Table table({{"variant", kLeft}, {"origin", kLeft}, {"", kLeft}});
  table.add_row({printable(file), std::string(name_of(Origin::kPlugin)), "FAILED"});
  return table.to_text(screen) + wrap_lines(fault_line(file, true, fault), screen, 2);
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
