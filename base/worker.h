#pragma once

#include <functional>

#include "base/channel.h"
#include "base/process.h"

namespace floorline {

using OnOutput = std::function<void(std::string_view)>;

// A process that answers messages. Whatever befalls it costs only its own work. Between messages it is stopped, with
// all that it has started, so it uses no CPU. An answer with "error" is thrown, and "error_kind" gives its kind.
class Worker {
 public:
  // `on_output` gets what it prints, soon after.
  Worker(Program program, const std::filesystem::path& scratch, OnOutput on_output = {});

  // A copy of `original`, which gets `message` as a "fork", with a "log" and a channel, and names the new "process".
  Worker(Worker& original, Json message, double limit_seconds, const std::filesystem::path& scratch);

  // Throws an Error if it reports one, ends, or takes too long.
  Json ask(const Json& message, std::optional<double> limit_seconds);

  void finish();  // Gives it time to end by itself, since a profiler that is attached writes its report then.
  const Process& process() const { return *process_; }

 private:
  std::optional<Json> await_answer(std::optional<double> limit_seconds);
  void pass_on_output();

  OnOutput on_output_;
  std::filesystem::path log_;
  size_t shown_bytes_ = 0;
  std::string output_;  // Since its last answer.
  Channel channel_;
  std::optional<Process> process_;
};

Program this_program(const std::string& role);  // As a worker, with `role` as its only argument.

Json error_answer(const std::exception& failure);  // For the worker's side.

}  // namespace floorline
