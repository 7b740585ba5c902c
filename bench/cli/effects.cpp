#include "bench/cli/effects.h"

#include <algorithm>

#include "base/error.h"
#include "bench/report/format.h"

namespace floorline {
namespace {

bool has_dropout(const Network* network) {
  return !network->why_no_dropout.empty() || std::ranges::any_of(network->graph.nodes, [](const Node& node) {
    const auto* attention = std::get_if<Attention>(&node.op);
    return std::holds_alternative<Dropout>(node.op) || (attention && attention->noise);
  });
}

bool takes_images(const Network* network) { return network->images.has_value(); }
bool has_span_loss(const Network* network) { return network->target && network->target->is_span; }

// As --kernels names them: "layer_norm=plain_norm".
std::vector<std::string> variants_in(const std::string& plugin, const DeviceInfo& device) {
  Catalog alone;
  alone.load_plugin(plugin, device, [](const std::string&) {});
  std::vector<std::string> names;
  for (const Op& op : one_of_each_op())
    for (const Kernel& row : alone.table_for(op, device.kind))
      if (row.origin == Origin::kPlugin) names.push_back(fmt::format("{}={}", name_of(op), row.name));
  return names;
}

}  // namespace

void check_effects_on(const DeviceInfo& device, const Options& options) {
  const bool on_cpu = device.kind == DeviceKind::kCpu;
  if (on_cpu && options.launch == Launch::kGraph)
    fail("--launch graph has no effect: only a GPU has CUDA graphs, and this run is on the CPU. Leave it out.");
  if (on_cpu && options.probe == Probe::kCupti)
    fail("--probe cupti records what a GPU does, and this run is on the CPU. Use --probe events.");
  if (!on_cpu && options.threads > 0 && options.command_line.at(1) != "compare")
    fail("--threads has no effect: it is for the CPU, and this run is on a GPU. Leave it out, or add --device cpu.");
}

void check_effects_on(std::span<const Network* const> networks, const Options& options) {
  const auto refuse_for_images = [&](bool is_given, std::string_view flag) {
    if (is_given && std::ranges::all_of(networks, takes_images))
      fail("{} has no effect: it is for tokens, and the model takes images. Leave it out.", flag);
  };
  refuse_for_images(!options.lengths.empty(), "--seq");
  refuse_for_images(options.random.mask != Mask::kNone, "--mask");
  refuse_for_images(options.truncate, "--truncate");
  refuse_for_images(options.has_flag("--padding"), "--padding");
  if (options.dropout && std::ranges::none_of(networks, has_dropout))
    fail("--dropout has no effect: every dropout rate in the model's config is 0. Leave it out, or set a rate.");
  if (options.padding == Padding::kSkip && options.random_extras().labels &&
      std::ranges::all_of(networks, has_span_loss))
    fail("--padding skip has no effect: an answer's loss is a softmax over every position, padding too. Leave it out.");
}

void check_batch_is_filled(int64_t rows, const Options& options) {
  if (options.batch_sizes.empty() || options.batch_sizes.front() <= rows) return;
  fail("--batch {}: the input fills only {}, and nothing is repeated. Give more input, or leave out --batch.",
       options.batch_sizes.front(), format_count(rows, "row"));
}

void check_effects_of(const KernelChoice& choice, const DeviceInfo& device, const Options& options) {
  if (choice.takes_experimental && device.kind == DeviceKind::kCpu)
    fail("--kernels experimental has no effect: only a GPU has such variants, and this run is on the CPU.");
  for (const std::string& plugin : options.plugins) {
    const std::vector<std::string> offered = variants_in(plugin, device);
    const auto is_offered = [&](const auto& entry) {
      return std::ranges::count(offered, entry.first + '=' + entry.second.variant) > 0;
    };
    if (std::ranges::none_of(choice.named, is_offered))
      fail("--plugin {} has no effect: a plugin runs only by name. Add --kernels {}.", plugin, offered.front());
  }
}

void check_effects_on(const Model& model, const Options& options) {
  check_effects_on(std::array{&model.network()}, options);
  check_effects_of(model.options().kernels, model.device().info(), options);
}

void BatchEffects::check(const Runner& loaded, bool is_last) {
  variants_.add(loaded);
  most_rows_ = std::max(most_rows_, loaded.layout().capacity().sequences);
  if (!is_last) return;
  if (!options_.texts.empty()) check_batch_is_filled(most_rows_, options_);
  variants_.check();
}

}  // namespace floorline
