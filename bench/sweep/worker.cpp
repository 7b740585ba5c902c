#include "bench/sweep/worker.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/open_file.h"
#include "bench/sweep/affinity.h"
#include "bench/sweep/interruption.h"

namespace floorline {
namespace {

constexpr int kWatchMilliseconds = 200;
constexpr double kFinishingSeconds = 60;
constexpr int kCannotStart = 127;
constexpr size_t kMostLastWords = 200;

// Every side gets all its threads, free to use every processor. Binding would serve them unequally: ONNX Runtime's
// threads would inherit the one core that OpenMP gives the main thread.
std::vector<std::string> with_inherited(std::vector<std::string> variables) {
  variables.insert(variables.end(), {"OMP_PROC_BIND=false", "KMP_AFFINITY=none", "OMP_DYNAMIC=false"});
  const auto name_of = [](std::string_view variable) { return variable.substr(0, variable.find('=')); };
  for (char** inherited = environ; *inherited; ++inherited)
    if (std::ranges::count(variables, name_of(*inherited), name_of) == 0) variables.emplace_back(*inherited);
  return variables;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

// Between fork and exec, so it makes only system calls.
[[noreturn]] void become_worker(pid_t parent, int channel, int log, const char* program, char** arguments,
                                char** variables) {
  // If memory runs out, the kernel is to take a worker and not the sweep. Where it will not be told, it goes by size.
  [[maybe_unused]] const ssize_t told = write(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC), "1000", 4);
  // The death signal is for kill -9, which leaves the parent no time to end anything.
  if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
      dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 && dup2(log, STDOUT_FILENO) >= 0 &&
      dup2(log, STDERR_FILENO) >= 0 && dup2(channel, Channel::kWorkersEnd) >= 0 &&
      fcntl(Channel::kWorkersEnd, F_SETFD, 0) == 0)
    execve(program, arguments, variables);
  _exit(kCannotStart);
}

std::string describe_end(int status, std::string_view output) {
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
    return "its process was killed, as the system does when it is out of memory.";
  output = output.substr(0, output.find_last_not_of(" \n") + 1);
  const std::string_view last_words = output.substr(output.rfind('\n') + 1, kMostLastWords);
  return fmt::format("its process {}{}{}",
                     WIFSIGNALED(status) ? fmt::format("crashed ({})", strsignal(WTERMSIG(status)))
                                         : fmt::format("ended with status {}", WEXITSTATUS(status)),
                     last_words.empty() ? "." : ": ", last_words);
}

std::filesystem::path new_log_in(const std::filesystem::path& scratch) {
  static int started = 0;
  return scratch / fmt::format("worker-{}.log", ++started);
}

}  // namespace

Worker::Worker(WorkerCommand command, const std::filesystem::path& scratch)
    : command_(std::move(command)), log_(new_log_in(scratch)) {
  const OpenFile log(log_, O_WRONLY | O_CREAT);
  Channel theirs;
  std::tie(channel_, theirs) = Channel::make_pair();
  std::vector<std::string> variables = with_inherited(command_.variables);
  std::vector<char*> argument_pointers = null_terminated(command_.arguments);
  std::vector<char*> variable_pointers = null_terminated(variables);

  std::signal(SIGCHLD, SIG_DFL);  // If it came ignored, there would be no status to wait for.
  const pid_t parent = getpid();
  const OriginalAffinity affinity;
  process_ = fork();
  if (process_ < 0) fail_with_errno(command_.program, "run");
  if (process_ == 0)
    become_worker(parent, theirs.descriptor(), log.descriptor(), command_.program.c_str(), argument_pointers.data(),
                  variable_pointers.data());
  setpgid(process_, process_);  // Either process may get there first.
}

// The copy is left an orphan, and so becomes this process's child like any other worker.
Worker::Worker(Worker& original, Json request, double limit_seconds, const std::filesystem::path& scratch)
    : command_(original.command_), log_(new_log_in(scratch)) {
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) fail_with_errno(command_.program, "adopt a copy of");
  Channel theirs;
  std::tie(channel_, theirs) = Channel::make_pair();
  original.channel_.pass(theirs);
  request.update({{"do", "fork"}, {"log", log_}});
  original.ask(request, limit_seconds).at("process").get_to(process_);
}

Json Worker::ask(const Json& request, std::optional<double> limit_seconds) {
  if (process_ == 0) fail("its process has ended.");
  const CpuWaitMeter meter(process_);
  killpg(process_, SIGCONT);
  channel_.send(request);
  std::optional<Json> answer = await_answer(limit_seconds);
  if (!answer) {
    const int status = kill_all();
    pass_on_output();
    fail("{}", describe_end(status, output_));
  }

  cpu_wait_share_ = meter.so_far().share();
  killpg(process_, SIGSTOP);
  siginfo_t stopped{};
  waitid(P_PID, process_, &stopped, WSTOPPED | WEXITED | WNOWAIT);
  pass_on_output();
  output_.clear();
  if (answer->contains("error")) fail("{}", text_at(*answer, "error"));
  return std::move(*answer);
}

std::optional<Json> Worker::await_answer(std::optional<double> limit_seconds) {
  // Counted in waits and not by the clock, so that time spent under Ctrl-Z is not held against it.
  for (int64_t waits = 0; !channel_.is_closed(); ++waits) {
    throw_if_interrupted();
    if (std::optional<Json> answer = channel_.receive(kWatchMilliseconds)) return answer;
    if (has_ended()) return std::nullopt;
    pass_on_output();
    if (limit_seconds && waits * kWatchMilliseconds > 1e3 * *limit_seconds) {
      kill_all();
      fail("it gave no answer for {:.0f} s, and was ended. --timeout allows longer.", *limit_seconds);
    }
  }
  finish();  // So that its status is its own.
  return std::nullopt;
}

void Worker::finish() {
  if (process_ == 0) return;
  killpg(process_, SIGCONT);
  shutdown(channel_.descriptor(), SHUT_WR);
  for (const Stopwatch watch; !has_ended() && watch.seconds() < kFinishingSeconds; usleep(1000)) throw_if_interrupted();
}

// It is left to be reaped, so that its number cannot pass to another process group.
bool Worker::has_ended() const {
  siginfo_t ended{};
  return waitid(P_PID, process_, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0;
}

int Worker::kill_all() {
  int status = 0;
  if (process_ == 0) return status;
  killpg(process_, SIGKILL);
  waitpid(process_, &status, 0);
  while (waitpid(-process_, nullptr, 0) > 0) continue;  // Its own children, where they have been adopted.
  process_ = 0;
  return status;
}

void Worker::pass_on_output() {
  std::ifstream file(log_);
  const std::string output =
      (std::ostringstream() << file.seekg(static_cast<std::streamoff>(shown_bytes_)).rdbuf()).str();
  shown_bytes_ += output.size();
  if (command_.on_output && !output.empty()) command_.on_output(output);
  output_ += output;
}

}  // namespace floorline
