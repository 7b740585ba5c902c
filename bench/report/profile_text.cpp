#include <fmt/ranges.h>

#include <algorithm>
#include <variant>

#include "bench/report/format.h"
#include "bench/report/plain_decoding.h"
#include "bench/report/profile_report.h"
#include "bench/report/profile_tables.h"
#include "bench/report/text.h"

namespace floorline {
namespace {

constexpr size_t kFactIndent = 9;

// Lines that each begin with a word in a margin.
struct Facts {
  std::string lines;
};

// A string is one line of prose.
using Block = std::variant<std::string, Facts, Table>;
using Paragraph = std::vector<Block>;

std::string shape_text(const Measurement& measurement) {
  if (measurement.of_images) return format_count(measurement.sequences, "image");
  return fmt::format("{}x{} ({}, {} computed){}", measurement.sequences, measurement.length,
                     format_count(measurement.real_tokens, "real token"), measurement.computed_tokens,
                     measurement.new_tokens > 0 ? " and " + format_count(measurement.new_tokens, "new token")
                     : measurement.decoder_length > 0
                         ? fmt::format(" and {}x{} in the decoder", measurement.sequences, measurement.decoder_length)
                         : "");
}

std::string noise_text(const Measurement& measurement) {
  if (measurement.conditions.cpu_wait.is_busy()) return fmt::format("noisy    {}\n", kWaitedForProcessor);
  if (!measurement.is_noisy()) return "";
  return fmt::format("noisy    the middle half of the runs spans over {:.0f}% of their median\n",
                     100 * Summary::kWideSpread);
}

std::string probe_text(const Measurement& measurement) {
  if (!measurement.probe_cost) return "";
  const auto [share, error] = *measurement.probe_cost;
  return fmt::format("probed   {} with {}, which cost {:+.1f}%{}\n", format_duration(measurement.times->probed->median),
                     name_in(kProbeNames, measurement.probe), 100 * share,
                     measurement.times->probed->count > 1 ? fmt::format(" ± {:.1f}%", 100 * error) : "");
}

std::string split_text(const Result& result) {
  const ProbedRuns& probed = result.measurement.probed;
  if (probed.empty()) return "";
  const TimeSplit& split = probed.typical.split;
  std::string text = fmt::format("wall     {} = kernels{} {}", format_duration(split.wall_us),
                                 split.gaps_us ? "" : " and gaps", format_duration(split.kernels_us));
  if (split.gaps_us) text += " + gaps " + format_duration(*split.gaps_us);
  text += " + copies " + (split.copies_us > 0 ? format_duration(split.copies_us) : "0");
  if (split.host_us) text += " + host " + format_duration(*split.host_us);
  text += fmt::format(" + {}remainder {}\n", split.host_us ? "" : "host and ", format_duration(split.remainder_us()));
  if (result.setup.device.kind == DeviceKind::kCpu) return text;

  double queueing_us = 0;
  for (size_t i = 0; i < probed.typical.phases.size(); ++i)
    queueing_us += result.measurement.phases[i].passes * probed.typical.phases[i].queueing_us;
  return text +
         fmt::format("         unlike the latency, it has the copies in and out; the host was launching for {} of it\n",
                     format_duration(queueing_us));
}

std::string floor_text(const Result& result) {
  if (!result.setup.ceilings) return "";
  const Measurement& measurement = result.measurement;
  std::string text = fmt::format("floor    {} ({} and {}, at the measured {})\n", format_duration(*result.floor_us()),
                                 format_scaled(measurement.cost.flops, "FLOP"),
                                 format_scaled(measurement.cost.bytes, "B"), format_ceilings(*result.setup.ceilings));
  if (const PhaseMeasurement* prefill = measurement.find(Stage::kPrefill))
    text += fmt::format("         {} for the first token\n", format_duration(*result.floor_us(prefill->cost)));
  if (const PhaseMeasurement* decode = measurement.find(Stage::kDecode))
    text += fmt::format("         {} for each later one, which reaches {:.0f}% of the bandwidth\n",
                        format_duration(*result.floor_us(decode->cost)),
                        100 * decode->bytes_per_second() / result.setup.ceilings->bytes_per_second);
  return text;
}

// Those that are not 0.
template <typename Format>
std::string list_of(std::initializer_list<std::pair<const char*, double>> amounts, const Format& format) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : amounts)
    if (amount > 0) parts.push_back(fmt::format("{} {}", name, format(amount)));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string memory_text(const ProfileReport& report) {
  const Memory& memory = report.result.measurement.memory;
  const auto bytes = [](double count) { return format_scaled(count, "B"); };
  return fmt::format("memory   {}; {}the process peaked at {}\n",
                     list_of({{"weights", memory.weight_bytes},
                              {"arena", memory.arena_bytes},
                              {"KV cache", memory.kv_cache_bytes},
                              {"workspace", memory.workspace_bytes}},
                             bytes),
                     memory.context_bytes > 0 ? bytes(*memory.context_bytes) + " more of the GPU's is in use; " : "",
                     bytes(report.environment.process_peak_bytes));
}

std::string setup_text(const Setup& setup) {
  if (setup.device.emulated) return "";
  return fmt::format("setup    {}\n", list_of({{"load", setup.load_us},
                                               {"read", setup.read_us},
                                               {"tokenize", setup.tokenize_us},
                                               {"plan", setup.plan_us},
                                               {"tune", setup.tune_us},
                                               {"pack weights", setup.pack_us},
                                               {"capture", setup.capture_us}},
                                              format_duration));
}

std::string decoding_text(const Measurement& measurement) {
  return measurement.new_tokens > 0 ? fmt::format("tokens   {}\n", kPlainDecoding) : "";
}

std::string method_text(const ProbedRuns& probed) {
  if (probed.empty()) return "";
  const std::string runs = format_count(std::ssize(probed.runs), probed.are_traced ? "traced run" : "probed run");
  return fmt::format("method   caches hot; the table and wall are means of {}{}\n",
                     probed.typical_runs < std::ssize(probed.runs) ? "the middle third of " : "", runs);
}

Facts closing_facts(const ProfileReport& report) {
  const Result& result = report.result;
  return {latency_text(result.measurement) + noise_text(result.measurement) + probe_text(result.measurement) +
          split_text(result) + floor_text(result) + memory_text(report) + setup_text(result.setup) +
          decoding_text(result.measurement) + method_text(result.measurement.probed)};
}

Facts excess_facts(const PassProfile& profile) {
  std::string lines;
  for (const Row& row : furthest_above_floor(profile))
    lines += fmt::format("{:<{}}{} above the floor in {}, at {:.0f}% of its {} ceiling\n",
                         lines.empty() ? "look at" : "", kFactIndent, format_duration(*row.figures.above_floor_us()),
                         row.name, 100 * *row.figures.floor_us / *row.figures.time_us, row.figures.bound());
  return {lines};
}

bool has_row_under_floor(const PassProfile& profile, const View& view) {
  const auto is_under = [](const Row& row) { return row.figures.is_under_floor(); };
  return is_under(total_row(profile)) || std::ranges::any_of(arrange_rows(profile, view), is_under);
}

void add_section(Section section, const PassProfile& profile, const ProfileReport& report,
                 std::vector<Paragraph>& paragraphs) {
  const View& view = report.view;
  if (section == Section::kLayers) {
    paragraphs.push_back({layer_table(profile, view)});
    if (const std::optional<Ceilings>& ceilings = report.result.setup.ceilings; ceilings && ceilings->was_busy) {
      paragraphs.back().emplace_back("The floors are too high, as the ceilings were measured on a busy machine.");
      return;
    }
    if (has_row_under_floor(profile, view))
      paragraphs.back().emplace_back(
          "* Above the time taken: its data was in cache, or the kernel multiplies less than is counted.");
    if (const Facts facts = excess_facts(profile); !facts.lines.empty()) paragraphs.push_back({facts});
  } else if (section == Section::kMemory) {
    const MemoryProfile& memory = profile.memory;
    paragraphs.push_back({arena_table(profile, view)});
    paragraphs.push_back({fmt::format("Alive at the peak of {}, during {}",
                                      format_scaled(memory.steps[memory.peak_step].alive_bytes, "B"),
                                      profile.steps[memory.peak_step].name),
                          peak_table(profile)});
  } else if (profile.steps.front().activities.empty()) {
    paragraphs.push_back({"There is no table of kernels, since CUPTI did not record them."});
  } else {
    paragraphs.push_back({kernel_table(profile, view)});
  }
}

std::vector<Paragraph> compose(const ProfileReport& report) {
  const auto& [setup, measurement] = report.result;
  std::vector<Paragraph> paragraphs{
      {printable(fmt::format("{}{}, {}{}", setup.label.empty() ? "" : setup.label + ": ", setup.model,
                             shape_text(measurement),
                             format_training(measurement.backward_steps > 0, measurement.has_dropout))),
       settings_text(report.result)}};
  for (size_t i = 0; i < measurement.phases.size(); ++i) {
    const PhaseMeasurement& phase = measurement.phases[i];
    const size_t first = paragraphs.size();
    for (const Section section : report.sections) add_section(section, report.profile.phases[i], report, paragraphs);
    if (phase.stage == Stage::kForward) continue;
    paragraphs[first].emplace(
        paragraphs[first].begin(),
        phase.stage == Stage::kPrefill ? "Prefill" : "Decode, the mean of " + format_count(phase.passes, "step"));
  }
  paragraphs.push_back({closing_facts(report)});
  return paragraphs;
}

}  // namespace

std::string profile_text(const ProfileReport& report, const Screen& screen) {
  std::string text;
  for (const Paragraph& paragraph : compose(report)) {
    if (!text.empty()) text += '\n';
    for (const Block& block : paragraph) {
      if (const auto* prose = std::get_if<std::string>(&block)) text += wrap_lines(*prose + '\n', screen, 0);
      if (const auto* facts = std::get_if<Facts>(&block)) text += wrap_lines(facts->lines, screen, kFactIndent);
      if (const auto* table = std::get_if<Table>(&block)) text += table->to_text(screen);
    }
  }
  return text;
}

std::string profile_markdown(const ProfileReport& report) {
  std::string text;
  for (const Paragraph& paragraph : compose(report)) {
    for (const Block& block : paragraph) {
      if (!text.empty()) text += '\n';
      if (const auto* prose = std::get_if<std::string>(&block)) text += markdown_text(*prose) + '\n';
      if (const auto* facts = std::get_if<Facts>(&block)) text += "```text\n" + facts->lines + "```\n";
      if (const auto* table = std::get_if<Table>(&block)) text += table->to_markdown();
    }
  }
  return text;
}

}  // namespace floorline
