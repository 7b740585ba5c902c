#include "bench/cli/kernel_options.h"

#include "bench/cli/commands.h"
#include "bench/cli/common_options.h"
#include "bench/cli/option_kinds.h"
#include "bench/workbench/isolation.h"

namespace floorline {
namespace {

void finish_kernel_options(const CLI::App& command, KernelAction action, Options& options) {
  for (std::vector<std::string>* names : {&options.ops, &options.variants})
    for (std::string& name : *names) name = plain_word(name);
  if (!options.models.empty() && op_named(CLI::detail::to_lower(options.models.front()))) {
    refuse_if(!options.ops.empty(), "--op picks among a model's ops, so it cannot go with an OP");
    options.ops = {CLI::detail::to_lower(options.models.front())};
    options.models.clear();
  }
  refuse_if(!options.op_shapes.empty() && (!options.models.empty() || options.ops.size() != 1),
            "--shape is for one op, as in: kernels bench linear --shape 128x768x3072. kernels list names the ops");
  for (const char* flag : {"--batch", "--seq", "--mask", "--loss", "--max-new-tokens", "--head", "--fuse", "--padding",
                           "--backward", "--dropout", "--random-weights"})
    if (options.models.empty() && command.count(flag) > 0)
      throw CLI::ValidationError(flag, "it is for a model. An op takes --shape");
  for (const char* flag : {"--dtype", "--kernels", "--pdl", "--threads"})
    if (action == KernelAction::kList && options.models.empty() && options.op_shapes.empty() && command.count(flag) > 0)
      throw CLI::ValidationError(flag,
                                 "with no MODEL or --shape, only the variants' names are listed, so it has no effect");
  refuse_if(options.timeout_seconds && options.plugins.empty(),
            "--timeout limits a plugin's calls, and there is no --plugin");
  refuse_if(options.generates() && options.random.labels, "generating has no loss, so it cannot go with --loss");
  refuse_if(options.generates() && (options.backward || options.dropout),
            "--backward and --dropout are for training, so they cannot go with generating");
}

}  // namespace

void add_kernel_commands(CLI::App& app, Options& options) {
  CLI::App& kernels = *app.add_subcommand("kernels", "List, check, time and tune the kernels of an op or a model");
  kernels.require_subcommand(1);
  const auto add = [&](const char* name, KernelAction action, const char* help) {
    CLI::App* command = kernels.add_subcommand(name, help);
    command->callback([&options, command, action] {
      finish_kernel_options(*command, action, options);
      kernels_command(options, action);
    });
    add_model(*command, options)
        ->description("An op such as linear, or a model for all its ops' shapes (default: every op)");
    command->option_defaults()->group("Ops and variants");
    add_list(*command, "--shape", options.op_shapes, "An op's, as kernels list writes them (default: some usual ones)")
        ->type_name("AxB[+WORD],...");
    add_list(*command, "--op", options.ops, "Only these ops")->type_name("OP,...");
    if (action == KernelAction::kCheck || action == KernelAction::kBench)
      add_list(*command, "--variant", options.variants, "Only these variants")->type_name("NAME,...");
    add_shape_options(*command, options);
    add_count(*command, "--max-new-tokens", options.max_new_tokens, 1, "The shapes of generating this many");
    add_loading_options(*command, options);
    add_plan_options(*command, options);
    add_count(*command, "--timeout", options.timeout_seconds, 1,
              fmt::format("Seconds that one call of a plugin may take (default: {})", kPluginCallSeconds));
    command->add_flag("--serve", options.serves)->group("");
    if (action == KernelAction::kBench)
      command->add_flag("--remeasure", options.remeasure, "Measure the device's ceilings anew, and cache those");
    command->add_flag("--json", options.json, "Print JSON")->group("Output");
  };
  add("list", KernelAction::kList, "The variants; at a shape, what each needs and which is chosen");
  add("check", KernelAction::kCheck, "Every variant against the float64 reference; exits with 1 on a fault");
  add("bench", KernelAction::kBench, "The same, with hot and cold times, rates, floors, registers and shared memory");
  add("tune", KernelAction::kTune, "Time the candidates anew, and keep the times in the tuning cache");
}

}  // namespace floorline
