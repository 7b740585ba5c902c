#include "bench/workbench/isolation.h"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include "base/error.h"
#include "base/interruption.h"
#include "base/json_mapping.h"
#include "base/temporary_folder.h"
#include "base/whole_file.h"
#include "kernels/workbench/plugin_call.h"

namespace floorline {

void map_keys(JsonKeys& keys, Casualty& value) { FLOORLINE_KEYS(place, plugin, cause, has_hung); }

namespace {

constexpr int kTicksPerSecond = 20;

// The file's first line. The worker keeps that up to date, since it may get no chance to say anything at its end.
Casualty read_suspect(const std::filesystem::path& file) {
  std::ifstream stream(file);
  std::string line;
  return std::getline(stream, line) ? read_as<Casualty>(Json::parse(line)) : Casualty();
}

void relay(Worker& worker, const Json& first_request, const OnMessage& on_message) {
  for (Json answer = worker.ask(first_request, {}); answer.contains("message"); answer = worker.ask(Json::object(), {}))
    on_message(answer["message"]);
  worker.finish();
}

}  // namespace

void supervise(const Program& program, int limit_seconds, const Json& brief, const OnMessage& on_message,
               const OnOutput& on_output) {
  defer_interruptions();
  const TemporaryFolder scratch;
  const std::filesystem::path suspect_file = scratch.path() / "suspect";
  std::vector<Casualty> casualties;

  // Each worker starts from the beginning, and would say the same again.
  std::set<std::string> said_by_earlier, said;
  const auto say_what_is_new = [&](std::string_view output) {
    std::istringstream lines{std::string(output)};
    for (std::string line; std::getline(lines, line); said.insert(line))
      if (!said_by_earlier.contains(line)) on_output(line + '\n');
  };

  for (;; said_by_earlier = said) {
    write_file(suspect_file, "");
    try {
      Worker worker(program, scratch.path(), say_what_is_new);
      return relay(worker,
                   {{"brief", brief},
                    {"casualties", json_of(casualties)},
                    {"suspect_file", suspect_file},
                    {"limit_seconds", limit_seconds}},
                   on_message);
    } catch (const Error& error) {
      Casualty lost = read_suspect(suspect_file);
      const auto is_same = [&](const Casualty& one) { return one.place == lost.place && one.plugin == lost.plugin; };
      if (lost.plugin.empty() || std::ranges::any_of(casualties, is_same)) throw;
      lost.cause = lost.has_hung
                       ? fmt::format("it hung: one call took over {} s. --timeout allows longer", limit_seconds)
                       : error.what();
      casualties.push_back(std::move(lost));
    }
  }
}

Supervised::Supervised()
    : request_(next_request()),
      brief_(request_.at("brief")),
      casualties_(read_as<std::vector<Casualty>>(request_.at("casualties"))),
      suspect_file_(text_at(request_, "suspect_file"), O_WRONLY),
      watchdog_(std::bind_front(&Supervised::watch_for_a_hang, this)) {
  PluginCall::observe(std::bind_front(&Supervised::note_call, this));
}

Supervised::~Supervised() { PluginCall::observe(nullptr); }

void Supervised::run(const std::function<void()>& work) {
  Json last = Json::object();
  try {
    work();
  } catch (const std::exception& failure) {
    last = error_answer(failure);
  }
  channel_.send(last);
}

void Supervised::send(const Json& message) {
  std::fflush(stdout);  // What a plugin has printed would be lost in a crash.
  channel_.send({{"message", message}});
  next_request();
}

Json Supervised::next_request() {
  while (!channel_.is_closed())
    if (std::optional<Json> request = channel_.receive(-1)) return std::move(*request);
  fail("--serve-kernels is for floorline's own workers.");
}

void Supervised::enter(std::string place) {
  place_ = std::move(place);
  plugin_.clear();
  write_suspect(false);
}

void Supervised::note_call(std::string_view plugin) {
  if (!plugin.empty() && plugin != plugin_) {
    plugin_ = plugin;
    write_suspect(false);
  }
  ++call_edges_;
}

void Supervised::write_suspect(bool has_hung) const {
  suspect_file_.seek(0);
  suspect_file_.write(to_text(json_of(Casualty{.place = place_, .plugin = plugin_, .has_hung = has_hung})));
}

// It counts ticks and reads no clock, so that time spent stopped is not held against a call.
void Supervised::watch_for_a_hang(const std::stop_token& stop) const {
  const int64_t most_ticks = kTicksPerSecond * request_.at("limit_seconds").get<int64_t>();
  for (int64_t seen = 0, ticks = 0; !stop.stop_requested();) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1000 / kTicksPerSecond));
    const int64_t edges = call_edges_;
    ticks = edges % 2 == 1 && edges == seen ? ticks + 1 : 0;
    seen = edges;
    if (ticks < most_ticks) continue;
    write_suspect(true);
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace floorline
