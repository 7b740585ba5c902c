#include <floorline/measure.h>
#include <fmt/ranges.h>

#include "base/keywords.h"
#include "bench/compare/sweep.h"
#include "bench/output/destinations.h"
#include "bench/report/report.h"
#include "bench/request/options.h"
#include "bench/result/result_file.h"

namespace floorline {
namespace {

Request request_for(Command command, const v1::Request& asked) {
  Request request{.command = command, .models = asked.models};
  if (asked.models.empty() || (command == Command::kProfile && asked.models.size() > 1))
    fail(ErrorKind::kUsage, "models: expected {}, found {}.", request.is_sweep() ? "at least one" : "one",
         asked.models.size());
  for (const v1::Text& text : asked.texts) {
    if (text.pair.has_value() != asked.texts.front().pair.has_value())
      fail(ErrorKind::kUsage, "texts: expected all of them to be pairs, or none.");
    request.input.texts.push_back(text.text);
    if (text.pair) request.input.pairs.push_back(*text.pair);
  }
  for (const auto& [flag, sizes] : {std::pair("--batch", &asked.batch), {"--seq", &asked.seq}})
    if (!sizes->empty()) set_option(request, flag, {fmt::to_string(fmt::join(*sizes, ","))});
  for (const auto& [keyword, word] : asked.options) set_option(request, flag_of(keyword), {word});
  for (const char* flag : {"--json", "--output", "--csv", "--resume", "--restart", "--timeout", "--nsys", "--ncu"})
    if (request.given.contains(flag)) fail(ErrorKind::kUsage, "{} is only for the floorline command.", flag);

  request.command_line = as_command_line(request);
  complete(request);
  if (asked.on_note) request.listener.note = [&asked](std::string_view line) { asked.on_note(with_keywords(line)); };
  return request;
}

v1::Result public_result(const Result& result, const Delivery& output) {
  v1::Result made{.text = render(result, output.format, output.view, {}), .json = result_json(result)};
  if (output.format == Format::kText) made.text = with_keywords(made.text);
  for (const Measurement& found : result.results) {
    v1::Result::Point& point = made.points.emplace_back(v1::Result::Point{
        found.model, found.dtype, found.batch, found.seq, with_keywords(found.error.value_or("")),
        found.latency_us.median, found.floor_us.value_or(0), found.peak_bytes.value_or(0), found.noisy});
    for (const Layer& layer : found.layers)
      point.layers.push_back({layer.name, layer.params, layer.flops, layer.bytes, layer.time_us, layer.floor_us});
  }
  return made;
}

}  // namespace

v1::Result v1::profile(const Request& request) {
  return naming_keywords([&] {
    const floorline::Request checked = request_for(Command::kProfile, request);
    const Destinations destinations(file_use(checked));
    return public_result(floorline::profile(checked, announce_device(checked), true), checked.output);
  });
}

v1::Result v1::bench(const Request& request) {
  return naming_keywords([&] {
    const floorline::Request checked = request_for(Command::kBench, request);
    Sweep sweep(checked, Sweep::Place::kThisProcess);
    for (const size_t point : sweep.record().points_left()) sweep.measure(point, [](double, std::string_view) {});
    const floorline::Result result = sweep.result();
    check_points(result);
    return public_result(result, checked.output);
  });
}

}  // namespace floorline
