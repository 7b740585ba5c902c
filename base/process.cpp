#include "base/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <sstream>

#include "base/error.h"
#include "base/interruption.h"
#include "base/open_file.h"

namespace floorline {
namespace {

std::array<cpu_set_t, 8> processors_at_start;  // Linux has up to 8,192 processors.
bool knows_processors = false;

std::vector<std::string> with_inherited(std::vector<std::string> variables) {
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
[[noreturn]] void become(pid_t parent, int channel, int log, const char* file, char** arguments, char** variables) {
  constexpr int kCannotStart = 127;
  // If memory runs out, the kernel is to take a child and not its parent. Where it will not be told, it goes by size.
  [[maybe_unused]] const ssize_t told = write(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC), "1000", 4);
  // The death signal is for kill -9, which leaves the parent no time to end anything.
  if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
      (!knows_processors || sched_setaffinity(0, sizeof processors_at_start, processors_at_start.data()) == 0) &&
      dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 && dup2(log, STDOUT_FILENO) >= 0 &&
      dup2(log, STDERR_FILENO) >= 0 &&
      (channel < 0 || (dup2(channel, Process::kChannel) >= 0 && fcntl(Process::kChannel, F_SETFD, 0) == 0)))
    execve(file, arguments, variables);
  _exit(kCannotStart);
}

}  // namespace

Process::Process(Program program, const std::filesystem::path& log, int channel) {
  const OpenFile output(log, O_WRONLY | O_CREAT);
  program.variables = with_inherited(std::move(program.variables));
  std::vector<char*> arguments = null_terminated(program.arguments), variables = null_terminated(program.variables);
  std::signal(SIGCHLD, SIG_DFL);  // If it came ignored, there would be no status to wait for.
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) fail_with_errno(program.file, "run");
  if (id_ == 0) become(parent, channel, output.descriptor(), program.file.c_str(), arguments.data(), variables.data());
  setpgid(id_, id_);  // Either process may get there first.
}

// It is left to be reaped, so that its number cannot pass to another process group.
bool Process::has_ended() const {
  siginfo_t ended{};
  return id_ == 0 || waitid(P_PID, id_, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0;
}

void Process::pause() const {
  siginfo_t stopped{};
  if (id_ != 0 && killpg(id_, SIGSTOP) == 0) waitid(P_PID, id_, &stopped, WSTOPPED | WEXITED | WNOWAIT);
}

void Process::resume() const {
  if (id_ != 0) killpg(id_, SIGCONT);
}

void Process::wait(std::optional<double> limit_seconds) const {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  const auto seconds = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  for (; !has_ended() && (!limit_seconds || seconds() < *limit_seconds); usleep(limit_seconds ? 1000 : 50'000))
    throw_if_interrupted();
}

int Process::end() {
  int status = 0;
  if (id_ == 0) return status;
  killpg(id_, SIGKILL);
  waitpid(id_, &status, 0);
  while (waitpid(-id_, nullptr, 0) > 0) continue;  // Its own children, where they have been adopted.
  id_ = 0;
  return status;
}

void remember_processors() {
  knows_processors = sched_getaffinity(0, sizeof processors_at_start, processors_at_start.data()) == 0;
}

std::filesystem::path file_of_this_code() {
  Dl_info symbol{};
  void* object = nullptr;
  if (dladdr1(&knows_processors, &symbol, &object, RTLD_DL_LINKMAP) == 0) fail("floorline cannot find its own file.");
  const char* const library = static_cast<const link_map*>(object)->l_name;
  return *library ? library : "/proc/self/exe";  // The loader gives the program no name.
}

std::optional<std::filesystem::path> find_program(const std::string& name, const std::string& folders) {
  std::istringstream list(folders);
  for (std::string folder; std::getline(list, folder, ':');) {
    std::filesystem::path path = std::filesystem::path(folder) / name;
    if (!folder.empty() && access(path.c_str(), X_OK) == 0 && !std::filesystem::is_directory(path)) return path;
  }
  return std::nullopt;
}

std::string as_shell_line(const std::vector<std::string>& command) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) || std::string_view("@%_+=:,./-").find(letter) != std::string_view::npos;
  };
  std::string line;
  for (const std::string& word : command) {
    const char* quote = !word.empty() && std::ranges::all_of(word, is_plain) ? "" : "'";
    line.append(line.empty() ? "" : " ").append(quote);
    for (const char letter : word) line += letter == '\'' ? "'\\''" : std::string(1, letter);
    line += quote;
  }
  return line;
}

}  // namespace floorline
