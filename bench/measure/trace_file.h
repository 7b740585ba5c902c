#pragma once

#include "base/json_value.h"
#include "bench/request/request.h"
#include "kernels/clock.h"

namespace floorline {

struct Track {
  int64_t pid = 0;
  int64_t tid = 0;
};

// Events in Chrome's trace format, one to a line.
class TraceFile {
 public:
  TraceFile(TraceReader reader, int64_t origin_ns) : reader_(reader), origin_ns_(origin_ns) {}

  const char* launch_category() const { return reader_ == TraceReader::kTensorBoard ? "runtime" : "cuda_runtime"; }
  int64_t tick_ns() const;  // Times are rounded to multiples of this.

  void name_track(Track track, const std::string& process, const std::string& thread);
  void add_span(Track track, const char* category, const std::string& name, Span span, Json arguments);
  void add_instant(Track track, const char* category, const char* name, int64_t ns, Json arguments);
  void add_arrow_start(Track track, int64_t ns, uint32_t id);
  void add_arrow_end(Track track, int64_t ns, uint32_t id);

  std::string finish(const Json& header) &&;

 private:
  double time_of(int64_t ns) const;
  Json number(double us) const;
  void add(Track track, int64_t ns, Json event);

  TraceReader reader_;
  int64_t origin_ns_;
  std::string events_;
};

}  // namespace floorline
