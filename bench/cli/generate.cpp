#include "base/error.h"
#include "base/format.h"
#include "base/naming.h"
#include "base/printable.h"
#include "bench/cli/commands.h"
#include "bench/measure/effects.h"
#include "bench/measure/outputs.h"
#include "bench/output/console.h"
#include "bench/report/report.h"
#include "bench/result/warnings.h"
#include "engine/answer/answer_json.h"
#include "weights/safetensors.h"

namespace floorline {
namespace {

// Prints what was read of a prompt if the new tokens continue it, and then those one by one: as text, or with no
// tokenizer as ids.
class LivePrinter {
 public:
  LivePrinter(const Texts& texts, size_t sequence, const Network& network) {
    if (texts.tokenizer) stream_.emplace(*texts.tokenizer);
    if (texts.rows.empty()) return;
    const TextInput& input = texts.rows[sequence].text->input;
    const Cut* cut = texts.cut_of(sequence);
    if (cut && network.decoder) print(fmt::format("({})\n", printable(describe(*cut))));
    if (network.decoder) return;
    if (cut) print(fmt::format("(cut to {} of {} tokens)\n", cut->kept_tokens, cut->tokens));
    print(printable_lines(cut ? cut->text + cut->pair.value_or("") : input.text + input.pair.value_or("")));
    // Llama's decoder drops the space at the start of a text, which would join the first new word to the prompt.
    for (const Token& token : texts.rows[sequence].text->tokens) stream_->push(token.id);
    stream_->finish();
  }

  void push(int32_t id) {
    print(stream_ ? printable_lines(stream_->push(id)) : fmt::format("{}{}", std::exchange(separator_, " "), id));
  }
  void finish() { print((stream_ ? printable_lines(stream_->finish()) : "") + '\n'); }

 private:
  std::optional<TextStream> stream_;
  std::string_view separator_;
};

// The times of the runs that made the text, printing included.
struct Pace {
  int beams = 1;
  int64_t batches = 0;
  int64_t later_tokens = 0;
  double first_us = 0;
  double later_us = 0;
  CpuWait wait;

  std::string to_text() const {
    const std::string runs = batches == 1 ? "1 run" : "mean of " + format_count(batches, "batch");
    if (beams > 1)  // No token is known until a search is over.
      return fmt::format("latency  {} for a search with {} beams ({})\n",
                         format_duration((first_us + later_us) / batches), beams, runs);
    const std::string rate =
        later_tokens > 0 ? fmt::format(", then {:.1f} tokens/s", 1e6 * later_tokens / later_us) : "";
    return fmt::format("latency  {} to the first token{} ({})\n", format_duration(first_us / batches), rate, runs);
  }
};

// As generate() returns them: prompts padded on the left, or start tokens, and then the new tokens.
Tensor whole_texts(const Generator& generator, const std::vector<Ids>& continuations) {
  const std::optional<int32_t> start_id = generator.start_id();
  const int64_t rows = std::ssize(continuations), given = start_id ? 1 : generator.layout().length();
  const int64_t length = given + std::ssize(*std::ranges::max_element(continuations, {}, &Ids::size));
  std::vector<int64_t> ids(rows * length, generator.options().rules.padding_id);
  for (int64_t row = 0; row < rows; ++row) {
    const auto first_new = ids.begin() + row * length + given;
    std::ranges::copy_backward(start_id ? Ids{*start_id} : generator.prompts()[row], first_new);
    std::ranges::copy(continuations[row], first_new);
  }
  return {{rows, length}, ids};
}

std::string repeated_latency_text(const Request& request, Generator& generator, CpuWait& wait) {
  generator.keep_needed_passes();
  Runs runs = measure(generator, {.warmup = request.timing.warmup, .runs = request.timing.runs},
                      request.timing.probe.value_or(Probe::kNone));
  recheck_plugins(generator);
  if (generator.options().rules.decoding.searches())  // No pass of a search gives a token.
    runs.measurement.prefill = runs.measurement.decode = std::nullopt;
  wait = runs.wait;
  return latency_text(runs.measurement);
}

// So that the error names the text.
void check_room(const Texts& texts, const GeneratorOptions& options, const Network& network) {
  for (const TextRow& row : texts.rows)
    naming(row.text->input.origin,
           [&] { lengths_for(std::ssize(row.text->tokens), options.max_new_tokens, options.rules, network); });
}

// Prints a batch's texts, the first as it comes, and returns their ids.
std::vector<Ids> generate_and_print(const Request& request, Generator& generator, const Texts& texts, Pace& pace) {
  std::optional<LivePrinter> live;
  if (!request.output.json) live.emplace(texts, 0, generator.model().network());
  const CpuWaitMeter meter;
  const Stopwatch watch;
  std::optional<double> first_us;
  std::vector<Ids> continuations = generator.generate([&](int sequence, int32_t id) {
    if (!first_us) first_us = watch.microseconds();
    if (live && sequence == 0) live->push(id);
  });
  const double latency_us = watch.microseconds();
  pace.wait.add(meter.so_far());
  first_us = first_us.value_or(latency_us);
  if (live) live->finish();
  recheck_plugins(generator);
  generator.fetch();
  check_finite(generator);

  ++pace.batches;
  pace.first_us += *first_us;
  pace.later_us += latency_us - *first_us;
  const auto if_real = [&](double us) {
    return generator.model().device().info().emulated ? std::nullopt : std::optional(us);
  };
  for (size_t i = 0; i < continuations.size(); ++i) {
    pace.later_tokens += std::ssize(continuations[i]) - 1;
    if (request.output.json) {
      print(continuation_json(continuations[i], texts, i, if_real(*first_us), if_real(latency_us)));
    } else if (i > 0) {
      LivePrinter printer(texts, i, generator.model().network());
      for (const int32_t id : continuations[i]) printer.push(id);
      printer.finish();
    }
  }
  return continuations;
}

}  // namespace

void run_generation(const Request& request, const LoadedModel& loaded) {
  const Network& network = loaded.model->network();
  GeneratorOptions generating =
      generator_options(generation_file_of(loaded.source, network), network, request.generation);
  if (request.given.contains("--seed") && generating.sampling.temperature == 0)
    fail("--seed has no effect: nothing is sampled. Add --temperature, --top-k or --top-p, or leave it out.");
  if (request.execution.pass.padding == Padding::kCompute)
    fail("generating drops padding, so it cannot go with --padding compute.");
  generating.seed = request.execution.seed;
  generating.launch = request.execution.launch.value_or(Launch::kGraph);
  Batching batching = batching_for(request);
  if (!batching.is_saved) batching.texts = kPromptsPerBatch;
  batching.new_tokens = generating.room_to_leave(network, request.input.truncate);
  Workloads workloads(request.input, loaded.source, network, batching);
  Generator generator(loaded.model, generating);
  // A generation is long, so it is repeated for its time only on request.
  const bool repeats = request.timing.warmup || request.timing.runs || request.timing.probe;
  Pace pace{.beams = generating.rules.decoding.search.beams};
  BatchEffects effects(*loaded.model, request.input);
  const bool is_emulated = loaded.model->device().info().emulated;
  std::string summary;
  while (const std::optional<Workload> workload = workloads.next()) {
    check_room(workload->texts, generating, network);
    generator.load(workload->batch);
    effects.check(generator, workloads.exhausted());
    const std::vector<Ids> continuations = generate_and_print(request, generator, workload->texts, pace);
    if (!request.output.save_file.empty())
      write_safetensors(request.output.save_file, {{"sequences", whole_texts(generator, continuations)}});
    summary = repeats       ? repeated_latency_text(request, generator, pace.wait)
              : is_emulated ? latency_text({})
                            : pace.to_text();
  }
  request.output.json ? print_aside(summary) : print(summary);
  if (!is_emulated && pace.wait.is_busy()) note(fmt::format("the time is noisy: {}", kWaitedForProcessor));
}

}  // namespace floorline
