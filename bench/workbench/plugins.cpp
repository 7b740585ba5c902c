#include "bench/workbench/plugins.h"

#include "base/error.h"
#include "bench/request/forms.h"
#include "bench/workbench/findings.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

constexpr int kMostLosses = 3;  // Of one variant. Each costs a new process.

}  // namespace

SurvivingPlugins::SurvivingPlugins(const Request& request, const DeviceInfo& device, const WorkbenchLink& link)
    : request_(request), device_(device), link_(link) {
  Catalog catalog;
  for (size_t i = 0; i < request.execution.plugins.size(); ++i) {
    const std::string &file = request.execution.plugins[i], place = fmt::format("plugin {}", i);
    link.enter(place);
    const auto lost = std::ranges::find(link.casualties, place, &Casualty::place);
    if (lost == link.casualties.end()) {
      libraries_.emplace_back(file, load(file, catalog));
    } else if (std::ranges::count(link.shown_places, place) == 0) {
      const std::string fault = "while it was loaded, " + lost->cause;
      link.send({{"place", place},
                 {"text", lost_library_text(file, fault, link.screen)},
                 {"results", Json::array({lost_library_json(file, fault)})}});
    }
  }
  link.enter("");
  choice_ =
      KernelChoice::parse(lacks_a_library() ? known_items(catalog) : request.execution.kernels, device.kind, catalog);
}

OpVariants SurvivingPlugins::load(const std::string& file, Catalog& catalog) const {
  const OpVariants before = plugged_variants(catalog, device_.kind);
  try {
    catalog.load_plugin(file, device_, request_.listener.warner());
  } catch (const Error&) {
    link_.enter("");  // A file that is refused is the user's mistake, and no row.
    throw;
  }
  link_.send(Json::object());  // Or a warning would pass for the last words of a later crash.
  OpVariants added = plugged_variants(catalog, device_.kind);
  std::erase_if(added, [&](const auto& variant) { return std::ranges::count(before, variant) > 0; });
  return added;
}

// Those of --kernels that name nothing which a lost library may have had.
std::string SurvivingPlugins::known_items(const Catalog& catalog) const {
  std::string known;
  for (const std::string& item : split_at_commas(request_.execution.kernels)) {
    try {
      KernelChoice::parse(item, device_.kind, catalog);
      known += item + ',';
    } catch (const Error&) {
      continue;
    }
  }
  return known;
}

void SurvivingPlugins::refuse_idle(const std::vector<Op>& ops) const {
  for (const auto& [file, variants] : libraries_) {
    std::string reason;
    for (const auto& [op, variant] : variants) {
      const auto named = choice_.named.find(op);
      if (std::ranges::count(ops, op, [](const Op& one) { return name_of(one); }) == 0) {
        reason = fmt::format("its \"{}\" is for {}, which is not among the ops examined", variant, op);
      } else if (!request_.kernels.variants.empty() && std::ranges::count(request_.kernels.variants, variant) == 0) {
        reason = fmt::format("--variant leaves out its \"{}\"", variant);
      } else if (request_.is(Command::kKernelsTune) &&
                 (named == choice_.named.end() || named->second.variant != variant)) {
        reason = fmt::format("tuning times a plugin only by name, as in --kernels {}={}", op, variant);
      } else {
        reason.clear();
        break;
      }
    }
    if (!reason.empty()) fail("--plugin {} has no effect here: {}.", file, reason);
  }
}

void SurvivingPlugins::ask_needs(const Op& op) {
  link_.enter(shape_key(op));
  for (const Kernel& row : choice_.catalog.table_for(op, device_.kind))
    if (row.origin == Origin::kPlugin && !why_lost(op, row.name))
      needs_[{shape_key(op), row.name}] = row.supports(op, device_).need;
  link_.enter("");
}

std::vector<Kernel> SurvivingPlugins::table_for(const Op& op) const {
  std::vector<Kernel> table = choice_.catalog.table_for(op, device_.kind);
  for (Kernel& row : table) {
    if (row.origin != Origin::kPlugin) continue;
    row.supports = [this, name = row.name](const Op& asked, const DeviceInfo&) {
      const auto found = needs_.find({shape_key(asked), name});
      return found == needs_.end() ? supported() : needs(found->second);
    };
  }
  return table;
}

std::optional<std::string> SurvivingPlugins::why_lost(const Op& op, std::string_view variant) const {
  const std::string key = shape_key(op);
  std::vector<Casualty> losses = link_.casualties;
  std::erase_if(losses, [&](const Casualty& one) { return one.plugin != variant; });
  if (const auto here = std::ranges::find(losses, key, &Casualty::place); here != losses.end()) return here->cause;
  if (losses.empty() || (std::ssize(losses) < kMostLosses && !losses.back().has_hung)) return std::nullopt;
  return "it was not run, since at another shape " + losses.back().cause;
}

}  // namespace floorline
