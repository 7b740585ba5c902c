#include "bench/measure/trace_file.h"

#include <cmath>

namespace floorline {
namespace {

// ASCII, since some readers open a file in the locale's encoding.
std::string as_ascii(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

}  // namespace

// Eighths of a µs take three decimals, and are exact in binary. So a reader that adds a span's length to its start gets
// exactly its end, and spans that end together still nest.
int64_t TraceFile::tick_ns() const { return reader_ == TraceReader::kHta ? 1000 : 125; }

double TraceFile::time_of(int64_t ns) const {
  return std::round(static_cast<double>(ns - origin_ns_) / tick_ns()) * tick_ns() / 1000;
}

Json TraceFile::number(double us) const { return reader_ == TraceReader::kHta ? Json(std::llround(us)) : Json(us); }

void TraceFile::add(Track track, int64_t ns, Json event) {
  event.update({{"pid", track.pid}, {"tid", track.tid}, {"ts", number(time_of(ns))}});
  events_ += events_.empty() ? "\n  " : ",\n  ";
  events_ += as_ascii(event);
}

void TraceFile::name_track(Track track, const std::string& process, const std::string& thread) {
  add(track, origin_ns_, {{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", process}}}});
  add(track, origin_ns_, {{"ph", "M"}, {"name", "thread_name"}, {"args", {{"name", thread}}}});
}

void TraceFile::add_span(Track track, const char* category, const std::string& name, Span span, Json arguments) {
  add(track, span.begin_ns,
      {{"ph", "X"},
       {"cat", category},
       {"name", name},
       {"dur", number(time_of(span.end_ns) - time_of(span.begin_ns))},
       {"args", std::move(arguments)}});
}

void TraceFile::add_instant(Track track, const char* category, const char* name, int64_t ns, Json arguments) {
  add(track, ns, {{"ph", "i"}, {"s", "t"}, {"cat", category}, {"name", name}, {"args", std::move(arguments)}});
}

void TraceFile::add_arrow_start(Track track, int64_t ns, uint32_t id) {
  add(track, ns, {{"ph", "s"}, {"cat", "ac2g"}, {"name", "ac2g"}, {"id", id}});
}

void TraceFile::add_arrow_end(Track track, int64_t ns, uint32_t id) {
  add(track, ns, {{"ph", "f"}, {"bp", "e"}, {"cat", "ac2g"}, {"name", "ac2g"}, {"id", id}});
}

// The header is indented because HTA finds the rank only as `"rank": 0`, with the space.
std::string TraceFile::finish(const Json& header) && {
  std::string opening = as_ascii(header, 1);
  opening.replace(opening.rfind('\n'), std::string::npos, ",\n \"traceEvents\": [");
  return std::move(events_.insert(0, opening).append("\n ]\n}\n"));
}

}  // namespace floorline
