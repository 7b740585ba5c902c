#include <unistd.h>

#include "base/error.h"
#include "base/format.h"
#include "bench/cli/commands.h"
#include "bench/output/console.h"
#include "bench/workbench/workbench.h"

namespace floorline {
namespace {

// Shows a workbench's messages, and draws the conclusion.
class FindingsPrinter {
 public:
  explicit FindingsPrinter(const Request& request) : request_(request) {}

  void take(const Json& message) {
    if (message.contains("doing")) show_bar(message.at("share"), text_at(message, "doing"));
    if (message.contains("line") && !isatty(STDERR_FILENO)) note(text_at(message, "line"));  // A log has no bar.
    if (message.contains("document")) document_ = message.at("document");
    if (!message.contains("place")) return;
    if (!request_.output.json) print((std::exchange(has_printed_, true) ? "\n" : "") + text_at(message, "text"));
    rows_.insert(rows_.end(), message.at("results").begin(), message.at("results").end());
  }

  void conclude() {
    document_["results"] = rows_;
    if (request_.output.json) print(to_text(document_, 1));

    const int64_t wrong = std::ranges::count_if(rows_, has_fault);
    if (request_.is(Command::kKernelsList, Command::kKernelsTune)) {
      if (wrong > 0) fail("{} failed.", format_count(wrong, "row"));
      return;
    }
    if (wrong > 0) fail("{} of {} failed.", wrong, format_count(std::ranges::count_if(rows_, is_checked), "check"));
    for (const Json& row : rows_)
      if (row.at("origin") == "plugin" || !request_.kernels.variants.empty()) require_a_check_of(row);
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

  const Request& request_;
  bool has_printed_ = false;
  std::vector<Json> rows_;
  Json document_;
};

}  // namespace

void kernels_command(const Request& request) {
  FindingsPrinter printer(request);
  run_workbench(request, stdout_screen(), std::bind_front(&FindingsPrinter::take, &printer));
  printer.conclude();
}

}  // namespace floorline
