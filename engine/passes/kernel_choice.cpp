#include "engine/passes/kernel_choice.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/names.h"

namespace floorline {
namespace {

void check_names(std::string_view op_name, std::string_view variant, const Catalog& catalog, DeviceKind device) {
  const std::optional<Op> op = op_named(op_name);
  if (!op) fail("--kernels: there is no op \"{}\". Choose one of: {}.", op_name, list_op_names());
  std::vector<std::string_view> variants;
  for (const Kernel& kernel : catalog.table_for(*op, device)) variants.push_back(kernel.name);
  if (variants.empty()) fail("--kernels: {} is an op for GPUs, and this run is on the CPU.", op_name);
  if (std::ranges::count(variants, variant) == 0)
    fail("--kernels: {} has no variant \"{}\" on this device. Choose one of: {}; or add one with --plugin.", op_name,
         variant, fmt::join(variants, ", "));
}

using Family = KernelChoice::Family;

constexpr Names<Family, 3> kFamilyNames{
    {{"auto", Family::kAuto}, {"library", Family::kLibrary}, {"own", Family::kOwn}}};

KernelChoice::Named parse_named(std::string_view text) {
  constexpr std::string_view kFallBack = "+auto";
  KernelChoice::Named named{.may_fall_back = text.ends_with(kFallBack)};
  if (named.may_fall_back) text.remove_suffix(kFallBack.size());
  named.variant = text.substr(0, text.find(':'));
  if (named.variant.size() == text.size()) return named;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data() + named.variant.size() + 1, end, named.candidate.emplace(-1)).ptr != end ||
      *named.candidate < 0)
    fail("--kernels: expected the number of a candidate after the colon, found \"{}\".", text);
  return named;
}

}  // namespace

KernelChoice KernelChoice::parse(std::string_view text, DeviceKind device, Catalog catalog) {
  std::string items = lower_case(text);
  std::erase(items, ' ');

  KernelChoice choice{.catalog = std::move(catalog)};
  std::string_view family;
  for (text = items; !text.empty();) {
    const std::string_view item = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), item.size() + 1));
    if (const size_t equals = item.find('='); equals != std::string_view::npos) {
      const std::string op(item.substr(0, equals));
      if (choice.named.contains(op)) fail("--kernels: {} is named twice, and only one variant can run it.", op);
      choice.named[op] = parse_named(item.substr(equals + 1));
      check_names(op, choice.named[op].variant, choice.catalog, device);
    } else if (const std::optional<Family> named = value_in(kFamilyNames, item)) {
      if (!family.empty() && family != item) fail("--kernels: expected one of {} and {}, found both.", family, item);
      family = item;
      choice.family = *named;
    } else if (item == "experimental") {
      choice.takes_experimental = true;
    } else {
      fail("--kernels: expected auto, library, own, experimental or OP=NAME, found \"{}\".", item);
    }
  }
  return choice;
}

}  // namespace floorline
