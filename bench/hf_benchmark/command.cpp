#include <filesystem>
#include <fstream>

#include "base/format.h"
#include "base/interruption.h"
#include "base/printable.h"
#include "base/whole_file.h"
#include "bench/hf_benchmark/arguments.h"
#include "bench/hf_benchmark/tables.h"
#include "bench/output/console.h"
#include "bench/output/destinations.h"
#include "engine/models/source.h"

namespace floorline::hf {
namespace {

class Benchmark {
 public:
  explicit Benchmark(Arguments arguments) : arguments_(std::move(arguments)) {
    if (arguments_.inference) passes_.push_back({.is_training = false});
    if (arguments_.training) passes_.push_back({.is_training = true});
    if (arguments_.speed) quantities_.push_back(Quantity::kTime);
    if (arguments_.memory) quantities_.push_back(Quantity::kMemory);
  }

  void run() {
    const Destinations destinations(file_use());
    const std::vector<Config> configs = read_configs();
    defer_interruptions();
    Measurer measurer(arguments_);
    for (size_t i = 0; i < configs.size(); ++i) {
      say({fmt::format("{} / {}\n", i + 1, configs.size())});
      mention_second_head(configs[i]);
      for (const int batch_size : arguments_.batch_sizes)
        for (const int length : arguments_.sequence_lengths)
          for (Pass& pass : passes_) {
            measurer.measure(arguments_.models[i], configs[i], batch_size, length, pass);
            explain_failure(pass);
          }
    }

    for (const Pass& pass : passes_) report(pass);
    const EnvironmentInfo info = environment_info(arguments_, measurer);
    if (arguments_.env_print) say({environment_text(info)});
    if (arguments_.save_to_csv) write_file(arguments_.env_info_csv_file, environment_csv(info));
    if (!arguments_.json_file.empty()) write_file(arguments_.json_file, results_json(passes_, info, measurer));
    say({fmt::format("Measured: {}\n", describe_subject(arguments_, measurer))});
  }

 private:
  std::vector<Config> read_configs() const {
    std::vector<Config> configs;
    for (const std::string& name : arguments_.configs.empty() ? arguments_.models : arguments_.configs)
      configs.push_back(ModelSource(name, show_download).config());
    return configs;
  }

  const std::string& csv_file(const Pass& pass, Quantity quantity) const {
    if (quantity == Quantity::kTime)
      return pass.is_training ? arguments_.train_time_csv_file : arguments_.inference_time_csv_file;
    return pass.is_training ? arguments_.train_memory_csv_file : arguments_.inference_memory_csv_file;
  }

  FileUse file_use() const {
    FileUse use{.models = arguments_.models,
                .inputs = {{"--python", arguments_.python}},
                .outputs = {{"--json_file", arguments_.json_file}}};
    use.models.insert(use.models.end(), arguments_.configs.begin(), arguments_.configs.end());
    if (arguments_.log_print) use.outputs.push_back({"--log_filename", arguments_.log_filename});
    if (!arguments_.save_to_csv) return use;
    use.outputs.push_back({"--env_info_csv_file", arguments_.env_info_csv_file});
    for (const Pass& pass : passes_)
      for (const Quantity quantity : quantities_)
        use.outputs.push_back({fmt::format("--{}_{}_csv_file", pass.is_training ? "train" : "inference",
                                           quantity == Quantity::kTime ? "time" : "memory"),
                               csv_file(pass, quantity)});
    return use;
  }

  void say(const Printed& text) const {
    print(text.screen);
    if (arguments_.log_print && !(std::ofstream(arguments_.log_filename, std::ios::app) << text.log << std::flush))
      fail("{}: cannot append to the log. Free some space, or choose another --log_filename.", arguments_.log_filename);
  }

  void mention_second_head(const Config& config) const {
    const std::vector<std::string> classes = config.texts("architectures");
    if (arguments_.only_pretrain_model || classes.empty()) return;
    if (classes.front().ends_with("ForPreTraining") || classes.front().ends_with("DoubleHeadsModel"))
      say({printable(classes.front()) + " is measured with its language-model head alone.\n"});
  }

  void explain_failure(const Pass& pass) const {
    const Cell& cell = pass.cells.back();
    if (!cell.error) return;
    say({printable(fmt::format("N/A for {} at {} x {} in {}: {}", cell.model, cell.batch, cell.seq,
                               pass.is_training ? "training" : "inference", *cell.error)) +
         '\n'});
  }

  void report(const Pass& pass) const {
    for (const Quantity quantity : quantities_) {
      say(results_table(pass, quantity, arguments_));
      if (!arguments_.save_to_csv) continue;
      say({"Saving results to csv.\n"});
      write_file(csv_file(pass, quantity), results_csv(pass, quantity, arguments_));
    }
    if (arguments_.trace_memory_line_by_line) say({summary_text(pass)});
  }

  Arguments arguments_;
  std::vector<Pass> passes_;
  std::vector<Quantity> quantities_;
};

}  // namespace

void run_benchmark(std::span<const std::string> words) {
  Arguments arguments = parse_arguments(words);
  if (arguments.help) return print(help_text());
  Benchmark(std::move(arguments)).run();
}

}  // namespace floorline::hf
