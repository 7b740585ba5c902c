#include <algorithm>

#include "base/error.h"
#include "bench/cli/commands.h"
#include "bench/cli/console.h"
#include "bench/cli/file_use.h"
#include "bench/cli/kernel_workbench.h"
#include "bench/report/format.h"
#include "bench/sweep/interruption.h"
#include "weights/checkpoint.h"

namespace floorline {
namespace {

constexpr int kPlaceOfServe = 3;  // After "floorline kernels ACTION".

// Shows a workbench's messages, and draws the conclusion.
class FindingsPrinter {
 public:
  FindingsPrinter(const Options& options, KernelAction action) : options_(options), action_(action) {}

  const std::vector<std::string>& shown_places() const { return shown_places_; }

  void take(const Json& message) {
    if (message.contains("doing")) show_bar(message.at("share"), text_at(message, "doing"));
    if (message.contains("document")) document_ = message.at("document");
    if (!message.contains("place")) return;
    if (!options_.json) print((shown_places_.empty() ? "" : "\n") + text_at(message, "text"));
    shown_places_.push_back(text_at(message, "place"));
    rows_.insert(rows_.end(), message.at("results").begin(), message.at("results").end());
  }

  void conclude() {
    document_["results"] = rows_;
    if (options_.json) print(to_text(document_, 1));

    const int64_t wrong = std::ranges::count_if(rows_, has_fault);
    if (action_ == KernelAction::kList || action_ == KernelAction::kTune) {
      if (wrong > 0) fail("{} failed.", format_count(wrong, "row"));
      return;
    }
    if (wrong > 0) fail("{} of {} failed.", wrong, format_count(std::ranges::count_if(rows_, is_checked), "check"));
    for (const Json& row : rows_)
      if (row.at("origin") == "plugin" || !options_.variants.empty()) require_a_check_of(row);
  }

 private:
  static bool has_fault(const Json& row) { return !field(row, "fault").is_null(); }
  static bool is_checked(const Json& row) { return has_fault(row) || !row.at("error").is_null(); }

  // A check that ran nothing of what was asked for must not pass.
  void require_a_check_of(const Json& row) const {
    const auto checks_it = [&](const Json& other) {
      return other.at("variant") == row.at("variant") && is_checked(other);
    };
    if (std::ranges::none_of(rows_, checks_it))
      fail("variant \"{}\" supports none of these shapes, so it was not checked: it needs {}.", text_at(row, "variant"),
           text_at(row, "needs"));
  }

  const Options& options_;
  KernelAction action_;
  std::vector<std::string> shown_places_;
  std::vector<Json> rows_;
  Json document_;
};

void work_in_workers(const Options& options, FindingsPrinter& printer) {
  WorkerCommand command{.program = "/proc/self/exe", .arguments = options.command_line, .on_output = print_aside};
  command.arguments.insert(command.arguments.begin() + kPlaceOfServe, "--serve");
  const Screen screen = stdout_screen();
  const auto brief = [&]() -> Json {
    return {{"width", or_null(screen.width)}, {"escape", screen.escape}, {"shown_places", printer.shown_places()}};
  };
  try {
    supervise(command, options.timeout_seconds.value_or(kPluginCallSeconds), brief,
              std::bind_front(&FindingsPrinter::take, &printer));
  } catch (const Interrupted& interrupted) {
    clear_bar();
    interrupted.end_process();
  }
}

void work_as_a_worker(Options options, KernelAction action) {
  options.serves = false;  // No parent has said what a model's loading says.
  options.command_line.erase(options.command_line.begin() + kPlaceOfServe);
  Supervised supervised;
  const Json& brief = supervised.brief();
  WorkbenchLink link{.screen = {.escape = brief.at("escape")},
                     .shown_places = brief.at("shown_places"),
                     .casualties = supervised.casualties(),
                     .send = std::bind_front(&Supervised::send, &supervised),
                     .enter = std::bind_front(&Supervised::enter, &supervised)};
  if (!brief.at("width").is_null()) link.screen.width = brief.at("width").get<size_t>();
  supervised.run([&] { run_workbench(options, action, link); });
}

}  // namespace

void kernels_command(const Options& options, KernelAction action) {
  read_weights_in_place();
  if (options.serves) return work_as_a_worker(options, action);
  const Destinations destinations(file_use(options, "kernels"));
  FindingsPrinter printer(options, action);
  if (options.plugins.empty()) {
    run_workbench(options, action,
                  {.screen = stdout_screen(), .send = std::bind_front(&FindingsPrinter::take, &printer)});
  } else {
    work_in_workers(options, printer);
  }
  printer.conclude();
}

}  // namespace floorline
