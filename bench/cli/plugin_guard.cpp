#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "bench/cli/commands.h"
#include "kernels/workbench/plugin_call.h"

namespace floorline {
namespace {

// It runs in a signal handler, so it only writes.
bool name_running_plugin(std::string_view deed) {
  const auto say = [](std::string_view text) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
  };
  const std::string_view plugin = PluginCall::running();
  if (plugin.empty()) return false;
  say("floorline: the plugin \"");
  for (const char& letter : plugin) say(static_cast<unsigned char>(letter) < ' ' ? "?" : std::string_view(&letter, 1));
  say(deed);
  return true;
}

void on_plugin_exit() {
  if (name_running_plugin("\" called exit(). A plugin reports a failure by throwing.\n")) std::_Exit(EXIT_FAILURE);
}

void on_plugin_crash(int signal) {
  name_running_plugin("\" crashed.\n");
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void name_plugins_that_end_the_process() {
  if (std::atexit(on_plugin_exit) != 0 || std::at_quick_exit(on_plugin_exit) != 0) throw std::bad_alloc();
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) std::signal(signal, on_plugin_crash);
}

}  // namespace floorline
