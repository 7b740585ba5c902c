#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/measure/cpu_wait.h"
#include "bench/sweep/channel.h"

namespace floorline {

using OnOutput = std::function<void(std::string_view)>;

struct WorkerCommand {
  std::filesystem::path program;
  std::vector<std::string> arguments;  // From argv[0] on.
  std::vector<std::string> variables;  // NAME=VALUE, in place of any inherited one.
  OnOutput on_output;                  // Gets what it prints, soon after.
};

// A process that runs one model in one way: floorline's (cli/serve.cpp) or a baseline (python/baselines). Whatever
// befalls it costs only its own figures. Between requests it is stopped, with all that it has started, so it uses no
// CPU; and none of them outlives this object.
//
// A request names its action under "do". An answer with "error" is thrown.
//   load     the model and the batch          → what it took to get ready
//   outputs  file                             → saved there as fp32, under PyTorch's names
//   time     warmup, runs                     → samples, in µs
//   profile  runs                             → figures by module
//   memory                                    → its tensors' peak, and how each layer changes them
//   trace    folder                           → written there
//   layers   file                             → each module's output, saved there
//   fork     log, and a channel               → the process of a copy that answers there. Only a baseline does this
class Worker {
 public:
  Worker(WorkerCommand command, const std::filesystem::path& scratch);
  // A copy of `original`, which gets `request` as a "fork".
  Worker(Worker& original, Json request, double limit_seconds, const std::filesystem::path& scratch);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { kill_all(); }

  // Throws an Error if it reports one, ends, or takes too long.
  Json ask(const Json& request, std::optional<double> limit_seconds);

  // During the last request, its threads' time in line for a processor, as a share of the request's.
  double cpu_wait_share() const { return cpu_wait_share_; }

  void finish();  // Gives it time to end by itself, since a profiler that is attached writes its report then.
  bool has_ended() const;

 private:
  std::optional<Json> await_answer(std::optional<double> limit_seconds);
  int kill_all();  // Returns its wait status.
  void pass_on_output();

  WorkerCommand command_;
  std::filesystem::path log_;
  size_t shown_bytes_ = 0;
  std::string output_;  // Since its last answer.
  Channel channel_;
  pid_t process_ = 0;
  double cpu_wait_share_ = 0;
};

}  // namespace floorline
