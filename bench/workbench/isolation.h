#pragma once

// A plugin is examined in a worker process. If that ends or hangs, the plugin that it called last is a casualty, and a
// new worker goes on without it.

#include <atomic>
#include <filesystem>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "base/open_file.h"
#include "base/worker.h"

namespace floorline {

struct Casualty {
  std::string place;  // As the worker named it.
  std::string plugin;
  std::string cause;
  bool has_hung = false;
};

using OnMessage = std::function<void(const Json&)>;

// Starts workers until one finishes. Each gets `brief` as it is then. Throws an error that no plugin can have caused.
void supervise(const Program& program, int limit_seconds, const Json& brief, const OnMessage& on_message,
               const OnOutput& on_output);

// The worker's side.
class Supervised {
 public:
  Supervised();
  ~Supervised();

  const Json& brief() const { return brief_; }
  const std::vector<Casualty>& casualties() const { return casualties_; }

  void run(const std::function<void()>& work);
  void send(const Json& message);

  // Names the work that follows. What goes wrong from here on is no plugin's doing, until one is called.
  void enter(std::string place);

 private:
  Json next_request();
  void note_call(std::string_view plugin);
  void write_suspect(bool has_hung) const;
  void watch_for_a_hang(const std::stop_token& stop) const;

  Channel channel_{Process::kChannel};
  Json request_;
  Json brief_;
  std::vector<Casualty> casualties_;
  OpenFile suspect_file_;
  std::string place_;
  std::string plugin_;
  std::atomic<int64_t> call_edges_ = 0;  // Odd during a call.
  std::jthread watchdog_;
};

}  // namespace floorline
