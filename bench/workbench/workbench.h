#pragma once

#include "bench/report/table.h"
#include "bench/request/request.h"
#include "bench/workbench/isolation.h"

namespace floorline {

// How the work of `kernels` reaches whoever shows it, who may be in another process. A message has some of:
//   share, doing            how far it has come
//   place, text, results    a table, and its rows in JSON
//   document                the rest of the JSON, at the end
struct WorkbenchLink {
  Screen screen;
  std::vector<std::string> shown_places;  // By earlier workers, which lost
  std::vector<Casualty> casualties;       // these.
  OnMessage send;
  std::function<void(const std::string& place)> enter = [](const std::string&) {};  // As Supervised's.
};

inline constexpr const char* kServeKernelsFlag = "--serve-kernels";

// Does what a `kernels` request asks: with plugins, in workers, and else here.
void run_workbench(const Request& request, const Screen& screen, const OnMessage& on_message);

void serve_workbench(const Listener& listener);  // As such a worker.

}  // namespace floorline
