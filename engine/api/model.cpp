#include <floorline/model.h>

#include <algorithm>

#include "base/error.h"
#include "base/keywords.h"
#include "base/names.h"
#include "engine/answer/answer_json.h"
#include "engine/api/arrays.h"
#include "engine/api/read_at_load.h"
#include "engine/api/runner_pool.h"
#include "engine/api/settings.h"
#include "engine/runtime/cost.h"
#include "kernels/clock.h"
#include "tokenizer/chat_templates.h"

namespace floorline {
namespace {

v1::ModelInfo describe_model(const Model& model, const std::string& why_no_gpu) {
  const Network& network = model.network();
  const DeviceInfo& device = model.device().info();
  return {.model_type = std::string(network.model_type),
          .head = std::string(name_in(kHeadNames, network.head)),
          .device = device.kind == DeviceKind::kCpu ? "cpu" : fmt::format("cuda:{}", device.index),
          .params = count_params(network.graph),
          .labels = network.labels,
          .why_no_gpu = why_no_gpu};
}

DownloadProgress progress_for(const v1::LoadOptions& options) {
  return [&options](std::string_view file, int64_t done_bytes, int64_t total_bytes) {
    if (options.poll) options.poll();
    if (options.on_download) options.on_download(std::string(file), done_bytes, total_bytes);
  };
}

v1::Answer public_answer(const Reply& reply, double latency_us) {
  const Answer& answer = reply.answer;
  v1::Answer made{.json = answer_json(reply, latency_us, std::nullopt), .is_truncated = reply.cut() != nullptr};
  if (const auto* found = std::get_if<Classification>(&answer)) {
    made.label = found->label;
    made.score = found->score;
  } else if (const auto* extract = std::get_if<Extract>(&answer)) {
    made.text = extract->span.text.value_or("");
    made.score = extract->span.score;
  } else if (const auto* features = std::get_if<Features>(&answer)) {
    made.embedding = features->embedding;
  }
  return made;
}

}  // namespace

struct v1::Model::State {
  State(const std::string& name, LoadOptions given)
      : options(std::move(given)),
        source(name, progress_for(options)),
        chosen(device_for(options)),
        model(open_model(source, options, chosen.device)),
        info(describe_model(*model, chosen.why_no_gpu)),
        runners(model),
        loaded_tokenizer([this] { return load_tokenizer(source, model->network().text); }),
        generation_file([this] { return generation_file_of(source, model->network()); }),
        chat_template([this] { return read_chat_template(); }) {}

  void poll() const {
    if (options.poll) options.poll();
  }

  Watch watch() const { return {.poll = options.poll ? &options.poll : nullptr}; }

  const Tokenizer& tokenizer() const {
    if (model->network().images) fail("{} takes images, not text. Give it pixel_values.", source.name());
    return *loaded_tokenizer.get();
  }

  ChatTemplate read_chat_template() const {
    if (!model->network().generates())
      fail("{}: a chat needs a model that generates, and this one's head is {}. Give it texts.", source.name(),
           info.head);
    const TokenRoles& roles = tokenizer().roles();
    return {.sources = read_chat_templates(*source.files()), .special_tokens = {roles.begin(), roles.end()}};
  }

  GeneratorOptions generating(const RunOptions& given) const {
    return generator_options(generation_file.get(), model->network(), generation_choices(given));
  }

  void for_each_batch(const std::vector<Text>& all, size_t rows, const TextOptions& how,
                      const std::function<void(const Texts&)>& use) const {
    if (all.empty()) return;
    TextQueue queue(tokenizer(), model->network(), how);
    for (size_t i = 0; i < all.size() || queue.waiting_rows() > 0;) {
      for (; i < all.size() && queue.waiting_rows() < rows; ++i) {
        poll();
        queue.add({.text = all[i].text, .pair = all[i].pair, .origin = fmt::format("text {}", i + 1)});
      }
      use(queue.take(rows));
    }
  }

  void answer(Executor& executor, AnswerReader& reader, const Texts& texts, std::vector<Answer>& answers) const {
    const Batch batch = texts.batch(model->network());
    executor.load(batch);  // Planning and packing are no part of a latency.
    const double latency_us = time_us([&] { executor.compute(executor.phases().front(), 1, watch()); });
    executor.fetch();
    check_finite(executor);
    for (const Reply& reply : reader.read(executor, batch, texts)) answers.push_back(public_answer(reply, latency_us));
  }

  struct Generated {
    std::vector<Ids> continuations;
    std::optional<double> first_token_us;
    double latency_us = 0;
  };

  Generated generate(Generator& generator, const Batch& prompts) const {
    generator.load(prompts);
    Generated made;
    const int64_t start_ns = now_ns();
    const auto on_token = [&](int, int32_t) {
      if (!made.first_token_us) made.first_token_us = Span{start_ns, now_ns()}.us();
      poll();
    };
    made.continuations = generator.generate(on_token, watch());
    made.latency_us = Span{start_ns, now_ns()}.us();
    generator.fetch();
    check_finite(generator);
    return made;
  }

  void continue_texts(Generator& generator, const Texts& texts, std::vector<Answer>& answers) const {
    const Generated made = generate(generator, texts.batch(model->network()));
    for (size_t row = 0; row < made.continuations.size(); ++row) {
      const Ids& ids = made.continuations[row];
      answers.push_back({.text = texts.tokenizer->decode(ids, true),
                         .json = continuation_json(ids, texts, row, made.first_token_us, made.latency_us),
                         .is_truncated = texts.cut_of(row) != nullptr});
    }
  }

  const LoadOptions options;
  const ModelSource source;
  const ChosenDevice chosen;
  const std::shared_ptr<const floorline::Model> model;
  const ModelInfo info;
  RunnerPool runners;
  const ReadAtLoad<std::unique_ptr<Tokenizer>> loaded_tokenizer;
  const ReadAtLoad<Config> generation_file;
  const ReadAtLoad<ChatTemplate> chat_template;
};

namespace v1 {

Model::Model(const std::string& name, LoadOptions options)
    : state_(naming_keywords([&] { return std::make_shared<State>(name, std::move(options)); })) {}

const ModelInfo& Model::info() const { return state_->info; }

std::vector<Answer> Model::run(const std::vector<Text>& texts, const RunOptions& options) const {
  return naming_keywords([&] {
    std::vector<Answer> answers;
    answers.reserve(texts.size());
    TextOptions how{.truncate = options.truncate,
                    .prompt_name = options.prompt_name,
                    .add_special_tokens = options.add_special_tokens};
    if (state_->model->network().generates() || generation_choices(options).any()) {
      const GeneratorOptions generating = state_->generating(options);
      how.new_tokens = generating.room_to_leave(state_->model->network(), options.truncate);
      const size_t size = batch_size(options, kPromptsPerBatch);
      state_->runners.with_generator(generating, options.seed, [&](Generator& generator) {
        state_->for_each_batch(texts, size, how,
                               [&](const Texts& batch) { state_->continue_texts(generator, batch, answers); });
      });
    } else {
      const size_t size = batch_size(options, kTextsPerBatch);
      AnswerReader reader;
      state_->runners.with_executor([&](Executor& executor) {
        state_->for_each_batch(texts, size, how,
                               [&](const Texts& batch) { state_->answer(executor, reader, batch, answers); });
      });
    }
    return answers;
  });
}

Arrays Model::tokenize(const std::vector<Text>& texts, const RunOptions& options) const {
  return naming_keywords([&] {
    if (texts.empty()) fail("expected at least one text to make a batch of, found none.");
    Arrays arrays;
    const TextOptions how{.truncate = options.truncate,
                          .in_windows = false,
                          .prompt_name = options.prompt_name,
                          .add_special_tokens = options.add_special_tokens};
    state_->for_each_batch(texts, texts.size(), how, [&](const Texts& batch) {
      // The ids show what is left of a text, but whoever did not ask for a cut would not look.
      for (const TextRow& row : batch.rows)
        if (row.text->cut && !options.truncate)
          state_->model->options().warn(fmt::format("{} is {}", row.text->input.origin, describe(*row.text->cut)));
      arrays = to_arrays(batch.batch(state_->model->network()));
    });
    return arrays;
  });
}

ChatTemplate Model::chat_template() const {
  return naming_keywords([&] { return state_->chat_template.get(); });
}

Arrays Model::forward(const Arrays& inputs) const {
  return naming_keywords([&] {
    return state_->runners.with_executor([&](Executor& executor) {
      executor.run(to_tensors(inputs), state_->watch());
      check_finite(executor);
      TensorMap outputs = executor.outputs();
      outputs.erase("probabilities");
      return to_arrays(outputs);
    });
  });
}

std::vector<std::vector<int32_t>> Model::generate(const Arrays& inputs, const RunOptions& options) const {
  return naming_keywords([&] {
    return state_->runners.with_generator(state_->generating(options), options.seed, [&](Generator& generator) {
      return state_->generate(generator, to_tensors(inputs)).continuations;
    });
  });
}

}  // namespace v1
}  // namespace floorline
