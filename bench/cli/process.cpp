#include "bench/cli/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <memory>
#include <sstream>

#include "base/open_file.h"
#include "bench/sweep/affinity.h"

namespace floorline {

std::optional<std::filesystem::path> find_program(const std::string& name, const std::string& folders) {
  std::istringstream list(folders);
  for (std::string folder; std::getline(list, folder, ':');) {
    std::filesystem::path path = std::filesystem::path(folder) / name;
    if (!folder.empty() && access(path.c_str(), X_OK) == 0 && !std::filesystem::is_directory(path)) return path;
  }
  return std::nullopt;
}

int run_program(const std::vector<std::string>& command, const std::filesystem::path& log) {
  const auto require = [&](int error) {
    errno = error;
    if (error != 0) fail_with_errno(command.front(), "run");
  };
  posix_spawn_file_actions_t actions;
  require(posix_spawn_file_actions_init(&actions));
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, posix_spawn_file_actions_destroy);
  require(posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0));
  require(posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600));
  require(posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO));

  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  pid_t child = 0;
  int status = 0;
  const OriginalAffinity affinity;
  require(posix_spawn(&child, arguments.front(), &actions, nullptr, arguments.data(), environ));
  if (waitpid(child, &status, 0) < 0) require(errno);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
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
