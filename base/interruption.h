#pragma once

namespace floorline {

// No std::exception, so that nothing mistakes it for one point's failure.
struct Interrupted {
  int signal = 0;

  [[noreturn]] void end_process() const;  // By that signal, as a shell expects.
};

// From here on Ctrl-C, SIGTERM and SIGHUP make the next check throw, so that workers and their files are removed.
void defer_interruptions();
void throw_if_interrupted();

}  // namespace floorline
