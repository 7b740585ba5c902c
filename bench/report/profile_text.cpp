// A profile's heading, and the facts under its tables.

#include "bench/report/printout.h"
#include "bench/report/report.h"
#include "bench/report/wording.h"

namespace floorline {
namespace {

std::string input_text(const Measurement& point) {
  if (point.is_of_images()) return describe_shape(point);
  return fmt::format("{}x{} ({}, {} computed){}", point.batch, point.seq, format_count(point.real_tokens, "real token"),
                     point.computed_tokens,
                     point.new_tokens > 0 ? " and " + format_count(point.new_tokens, "new token")
                     : point.decoder_seq  ? fmt::format(" and {}x{} in the decoder", point.batch, *point.decoder_seq)
                                          : "");
}

std::string probe_facts(const Measurement& point) {
  if (!point.probe_cost || !point.probed_latency_us) return "";
  const auto [share, error] = *point.probe_cost;
  return fact("probed", fmt::format("{} with {}, which cost {:+.1f}%{}",
                                    format_duration(point.probed_latency_us->median), point.probe, 100 * share,
                                    point.probed_latency_us->count > 1 ? " ± " + format_percent(error) : ""));
}

std::string wall_facts(const Measurement& point) {
  if (!point.wall_us) return "";
  const TimeSplit& wall = *point.wall_us;
  std::string sum = fmt::format("{} = kernels{} {}", format_duration(wall.total), wall.gaps ? "" : " and gaps",
                                format_duration(wall.kernels));
  if (wall.gaps) sum += " + gaps " + format_duration(*wall.gaps);
  sum += " + copies " + (wall.copies > 0 ? format_duration(wall.copies) : "0");
  if (wall.host) sum += " + host " + format_duration(*wall.host);
  sum += fmt::format(" + {}remainder {}", wall.host ? "" : "host and ", format_duration(wall.remainder()));
  if (point.device != "cuda") return fact("wall", sum);

  double launching_us = 0;
  for (const auto& [name, pass] : point.phases()) launching_us += pass->passes * pass->launching_us.value_or(0);
  return fact("wall", sum) +
         fact("", fmt::format("unlike the latency, it has the copies in and out; the host was launching for {} of it",
                              format_duration(launching_us))) +
         fact("", point.probe == "cupti" ? "host includes CUPTI's own cost, which an unprobed run does not have" : "");
}

std::string floor_facts(const Measurement& point) {
  const std::optional<Ceilings>& ceilings = point.environment.ceilings;
  if (!ceilings || !point.floor_us) return "";
  std::string lines = fact("floor", fmt::format("{} ({} and {}, at the measured {})", format_duration(*point.floor_us),
                                                format_scaled(point.flops, "FLOP"),
                                                format_scaled(point.floor_bytes, "B"), format_ceilings(*ceilings)));
  if (point.prefill && point.prefill->floor_us)
    lines += fact("", format_duration(*point.prefill->floor_us) + " for the first token");
  if (point.decode && point.decode->floor_us)
    lines += fact("", fmt::format("{} for each later one, which reaches {:.0f}% of the bandwidth",
                                  format_duration(*point.decode->floor_us),
                                  100 * point.decode->bytes_per_second.value_or(0) / ceilings->bytes_per_second));
  return lines;
}

// Those that are not 0.
std::string list_amounts(std::initializer_list<std::pair<const char*, double>> amounts, const auto& format) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : amounts)
    if (amount > 0) parts.push_back(fmt::format("{} {}", name, format(amount)));
  return join_filled(parts, ", ");
}

std::string memory_facts(const Measurement& point) {
  const std::string own = list_amounts({{"weights", point.weight_bytes},
                                        {"arena", point.arena_bytes},
                                        {"KV cache", point.kv_cache_bytes},
                                        {"workspace", point.workspace_bytes}},
                                       format_bytes);
  const std::string other =
      point.context_bytes > 0 ? format_bytes(point.context_bytes) + " more of the GPU's is in use" : "";
  return fact("memory",
              join_filled({own, other, "the process peaked at " + format_bytes(point.environment.process_peak_bytes)}));
}

std::string setup_facts(const Measurement& point) {
  if (!point.latency_us.is_timed()) return "";
  const SetupTimes& us = point.setup_us;
  return fact("setup", list_amounts({{"load", us.load},
                                     {"read", us.read},
                                     {"tokenize", us.tokenize},
                                     {"plan", us.plan},
                                     {"tune", us.tune},
                                     {"pack weights", us.pack},
                                     {"capture", us.capture}},
                                    format_duration));
}

std::string method_facts(const Measurement& point) {
  if (!point.wall_us) return "";
  const bool is_traced = !point.trace_files.empty();
  const int64_t runs = is_traced || !point.probed_latency_us ? point.averaged_runs : point.probed_latency_us->count;
  const bool lacks_pdl = point.probe == "events" && point.setting("pdl") == "on";
  return fact("method", fmt::format("caches hot; the table and wall are means of {}{}{}",
                                    point.averaged_runs < runs ? "the middle third of " : "",
                                    format_count(runs, is_traced ? "traced run" : "probed run"),
                                    lacks_pdl ? ", without PDL, which events rule out" : ""));
}

}  // namespace

std::string latency_text(const Measurement& point) {
  const Latency& latency = point.latency_us;
  if (!latency.is_timed()) return fact("latency", "not measured: an emulated GPU's times would mean nothing");
  const std::string spread = latency.count == 1
                                 ? "1 run"
                                 : fmt::format("median of {}, middle half {} to {}", format_count(latency.count, "run"),
                                               format_duration(latency.q1), format_duration(latency.q3));
  const std::string on_gpu =
      point.device_us ? ", " + format_duration(point.device_us->median) + " of it on the GPU" : "";
  std::string lines = fact("latency", fmt::format("{}{} ({})", format_duration(latency.median), on_gpu,
                                                  join_filled({spread, describe_throttled_runs(point)})));
  if (point.forward_us && point.backward_us)
    lines += fact("passes", fmt::format("{} forward and {} backward, in the probed runs",
                                        format_duration(*point.forward_us), format_duration(*point.backward_us)));
  if (point.prefill)
    lines += fact("prefill", format_duration(point.prefill->latency_us.median) + " to the first token");
  if (point.decode)
    lines += fact("decode",
                  fmt::format("{} for each later one: {:.1f} tokens/s, reading {}",
                              format_duration(point.decode->latency_us.median), point.tokens_per_second.value_or(0),
                              format_scaled(point.decode->bytes_per_second.value_or(0), "B/s")));
  return lines;
}

void write_profile(const Measurement& point, const View& view, Printout& out) {
  out.add_prose(join_filled({point.label.value_or(""), point.model}, ": ") + ", " + input_text(point) +
                describe_training(point));
  out.add_prose(join_filled({format_device(point.environment.device), point.dtype, describe_settings(point)}, ", "));
  out.end_paragraph();
  for (const auto& [name, pass] : point.phases()) {
    if (name == "prefill") out.add_prose("Prefill");
    if (name == "decode") out.add_prose("Decode, the mean of " + format_count(pass->passes, "step"));
    for (const Section section : view.sections) {
      write_section(section, *pass, point, view, out);
      out.end_paragraph();
    }
  }
  if (point.ncu) write_ncu(*point.ncu, out);
  out.add_facts(latency_text(point) + fact("noisy", describe_noise(point)) + probe_facts(point) + wall_facts(point) +
                floor_facts(point) + memory_facts(point) + setup_facts(point) +
                fact("tokens", point.new_tokens > 0 ? kPlainDecoding : "") + method_facts(point));
}

}  // namespace floorline
