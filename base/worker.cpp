#include "base/worker.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/interruption.h"
#include "base/names.h"
#include "base/open_file.h"

namespace floorline {
namespace {

constexpr int kWatchMilliseconds = 200;
constexpr double kFinishingSeconds = 60;
constexpr size_t kMostLastWords = 200;
constexpr Names<ErrorKind, 5> kErrorKindNames{{{"failure", ErrorKind::kFailure},
                                               {"usage", ErrorKind::kUsage},
                                               {"too_large", ErrorKind::kTooLarge},
                                               {"no_gpu", ErrorKind::kNoGpu},
                                               {"inconclusive", ErrorKind::kInconclusive}}};

[[noreturn]] void fail_with_end(int status, std::string_view output) {
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
    fail(ErrorKind::kTooLarge, "its process was killed, as the system does when it is out of memory.");
  output = output.substr(0, output.find_last_not_of(" \n") + 1);
  const std::string_view last_words = output.substr(output.rfind('\n') + 1, kMostLastWords);
  fail("its process {}{}{}",
       WIFSIGNALED(status) ? fmt::format("crashed ({})", strsignal(WTERMSIG(status)))
                           : fmt::format("ended with status {}", WEXITSTATUS(status)),
       last_words.empty() ? "." : ": ", last_words);
}

std::filesystem::path new_log_in(const std::filesystem::path& scratch) {
  static int started = 0;
  return scratch / fmt::format("worker-{}.log", ++started);
}

}  // namespace

Worker::Worker(Program program, const std::filesystem::path& scratch, OnOutput on_output)
    : on_output_(std::move(on_output)), log_(new_log_in(scratch)) {
  // Every worker gets all its threads, free to use every processor. Binding would serve them unequally: ONNX Runtime's
  // threads would inherit the one core that OpenMP gives the main thread.
  program.variables.insert(program.variables.end(), {"OMP_PROC_BIND=false", "KMP_AFFINITY=none", "OMP_DYNAMIC=false"});
  Channel theirs;
  std::tie(channel_, theirs) = Channel::make_pair();
  process_.emplace(std::move(program), log_, theirs.descriptor());
}

// The copy is left an orphan, and so becomes this process's child like any other worker.
Worker::Worker(Worker& original, Json message, double limit_seconds, const std::filesystem::path& scratch)
    : on_output_(original.on_output_), log_(new_log_in(scratch)) {
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) fail_with_errno("a worker", "adopt a copy of");
  Channel theirs;
  std::tie(channel_, theirs) = Channel::make_pair();
  original.channel_.pass(theirs);
  message.update({{"do", "fork"}, {"log", log_}});
  process_.emplace(original.ask(message, limit_seconds).at("process").get<pid_t>());
}

Json Worker::ask(const Json& message, std::optional<double> limit_seconds) {
  if (process_->id() == 0) fail("its process has ended.");
  process_->resume();
  channel_.send(message);
  std::optional<Json> answer = await_answer(limit_seconds);
  if (!answer) {
    const int status = process_->end();
    pass_on_output();
    fail_with_end(status, output_);
  }

  process_->pause();
  pass_on_output();
  output_.clear();
  if (!answer->contains("error")) return std::move(*answer);
  throw Error(text_at(*answer, "error"),
              value_in(kErrorKindNames, text_at(*answer, "error_kind")).value_or(ErrorKind::kFailure));
}

std::optional<Json> Worker::await_answer(std::optional<double> limit_seconds) {
  // Counted in waits and not by the clock, so that time spent under Ctrl-Z is not held against it.
  for (int64_t waits = 0; !channel_.is_closed(); ++waits) {
    throw_if_interrupted();
    if (std::optional<Json> answer = channel_.receive(kWatchMilliseconds)) return answer;
    if (process_->has_ended()) return std::nullopt;
    pass_on_output();
    if (limit_seconds && waits * kWatchMilliseconds > 1e3 * *limit_seconds) {
      process_->end();
      fail("it gave no answer for {:.0f} s, and was ended. --timeout allows longer.", *limit_seconds);
    }
  }
  finish();  // So that its status is its own.
  return std::nullopt;
}

void Worker::finish() {
  process_->resume();
  shutdown(channel_.descriptor(), SHUT_WR);
  process_->wait(kFinishingSeconds);
}

void Worker::pass_on_output() {
  std::ifstream file(log_);
  const std::string output =
      (std::ostringstream() << file.seekg(static_cast<std::streamoff>(shown_bytes_)).rdbuf()).str();
  shown_bytes_ += output.size();
  if (on_output_ && !output.empty()) on_output_(output);
  output_ += output;
}

Program this_program(const std::string& role) { return {.file = "/proc/self/exe", .arguments = {"floorline", role}}; }

Json error_answer(const std::exception& failure) {
  const Error error = as_error(failure);
  return {{"error", error.what()}, {"error_kind", name_in(kErrorKindNames, error.kind())}};
}

}  // namespace floorline
