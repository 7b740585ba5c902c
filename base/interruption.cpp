#include "base/interruption.h"

#include <csignal>
#include <cstdlib>
#include <initializer_list>

namespace floorline {
namespace {

volatile std::sig_atomic_t pending_signal = 0;

void keep_signal(int signal) { pending_signal = signal; }

}  // namespace

void Interrupted::end_process() const {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  std::_Exit(128 + signal);
}

void defer_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    if (std::signal(signal, keep_signal) == SIG_IGN) std::signal(signal, SIG_IGN);  // As under nohup.
}

void throw_if_interrupted() {
  if (pending_signal != 0) throw Interrupted{pending_signal};
}

}  // namespace floorline
