#include "bench/cli/effective_options.h"

#include <fmt/core.h>

#include <CLI/Error.hpp>

namespace floorline {
namespace {

class Effects {
 public:
  explicit Effects(const Options& options) : options_(options) {}

  void refuse_if(bool has_none, std::initializer_list<const char*> flags, std::string_view why) const {
    for (const char* flag : flags)
      if (has_none && options_.has_flag(flag))
        throw CLI::ValidationError(fmt::format("{} has no effect: {}", flag, why));
  }

 private:
  const Options& options_;
};

void check_work(const Effects& effects, const Options& options, const std::string& command) {
  const bool measures = command != "run";  // What run samples also depends on the model's generation config.
  effects.refuse_if(options.models.empty(), {"--head", "--random-weights"}, "no model is named");
  effects.refuse_if(!options.has_texts_or_file(), {"--truncate"}, "it cuts texts, and none are given");
  effects.refuse_if(options.temperature == 0, {"--top-k", "--top-p"}, "--temperature 0 turns sampling off");
  effects.refuse_if(measures && !options.dropout && options.sampling().temperature == 0, {"--seed"},
                    "it is for sampling and --dropout. Random input and weights are always the same");
  effects.refuse_if(measures && !options.backward, {"--labels"}, "only run and --backward use the labels");
  effects.refuse_if(plain_word(options.kernels) == "library" && options.tuning != Tuning::kOff, {"--tune"},
                    "--kernels library takes each library's own choice");
}

void check_profile(const Effects& effects, const Options& options) {
  const View& view = options.view;
  const bool has_times = options.probe != Probe::kNone && options.probe != Probe::kNvtx;
  effects.refuse_if(view.grouping == Grouping::kOp, {"--fold"}, "--group op has no blocks to fold");
  effects.refuse_if(!has_times && (view.sort == SortKey::kTime || view.sort == SortKey::kAboveFloor), {"--sort"},
                    "this --probe gives layers no times");
}

void check_comparison(const Effects& effects, const Options& options) {
  const bool has_ladder = options.ladder && std::ranges::count(options.against, "eager") > 0;
  effects.refuse_if(options.ladder && !has_ladder, {"--ladder"}, "the ladder needs eager in --against");
  effects.refuse_if(!options.needs_python(), {"--verbose"}, "--against floorline runs no Python");
  effects.refuse_if(options.runs && options.rounds > options.runs, {"--rounds"}, "there are fewer --runs than that");
  effects.refuse_if(!has_ladder && !options.backward, {"--depth"}, "the table of layers needs the ladder");
  effects.refuse_if(options.count_points() > 1, {"--depth"}, "only a single point has a table of layers");
}

}  // namespace

void check_options_take_effect(const Options& options, const std::string& command) {
  const Effects effects(options);
  check_work(effects, options, command);
  if (command == "profile") {
    check_profile(effects, options);
  } else {
    effects.refuse_if(options.json || options.format == Format::kCsv, {"--depth"}, "JSON and CSV are never cut short");
  }
  if (command == "compare") check_comparison(effects, options);
}

}  // namespace floorline
