#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace floorline {

struct Program {
  std::filesystem::path file;
  std::vector<std::string> arguments;  // From argv[0] on.
  std::vector<std::string> variables;  // NAME=VALUE, in place of any inherited one.
};

// A child process, in a process group of its own. Neither it nor any that it starts outlives this object.
class Process {
 public:
  static constexpr int kChannel = 3;  // The descriptor that it finds `channel` at.

  // With no shell, no input, and all its output in `log`.
  Process(Program program, const std::filesystem::path& log, int channel = -1);
  explicit Process(pid_t adopted) : id_(adopted) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { end(); }

  pid_t id() const { return id_; }  // 0 after end().
  bool has_ended() const;
  void pause() const;  // Returns once it has stopped.
  void resume() const;
  void wait(std::optional<double> limit_seconds = {}) const;  // For it to end by itself.
  int end();                                                  // Kills what is left, and returns its wait status.

 private:
  pid_t id_ = 0;
};

// Under OMP_PROC_BIND or OMP_PLACES, OpenMP pins the main thread to one core before main() begins, and a child would
// inherit that. Called earlier still, this gives every child the processors that this process was started with.
void remember_processors();

std::filesystem::path file_of_this_code();  // The program's, or in the shared library that library's.

// `folders` is a list like PATH.
std::optional<std::filesystem::path> find_program(const std::string& name, const std::string& folders);

std::string as_shell_line(const std::vector<std::string>& command);  // Quoted, so that it can be pasted.

}  // namespace floorline
