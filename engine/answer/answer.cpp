#include "engine/answer/answer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/answer/extract.h"
#include "engine/answer/sequence.h"

namespace floorline {
namespace {

// One of the executor's outputs, by sequence.
class BatchOutput {
 public:
  BatchOutput(const Executor& executor, std::string_view name)
      : tensor_(executor.output(name).value_or(Tensor())),
        values_(tensor_.floats()),
        size_(values_.size() / executor.layout().capacity().sequences) {}

  std::span<const float> operator[](size_t sequence) const { return values_.subspan(sequence * size_, size_); }

 private:
  Tensor tensor_;
  std::span<const float> values_;
  size_t size_;
};

Classification classify(const Network& network, std::span<const float> logits, std::span<const float> probabilities) {
  const int index = static_cast<int>(std::ranges::max_element(logits) - logits.begin());
  float score = logits[index];
  if (network.score == Score::kProbability) score = probabilities[index];
  if (network.score == Score::kSigmoid) score = 1 / (1 + std::exp(-score));
  if (network.score == Score::kTanh) score = std::tanh(score);
  return {.index = index, .label = network.labels[index], .score = score, .logits = {logits.begin(), logits.end()}};
}

std::vector<Guess> likeliest_tokens(std::span<const float> logits, const Tokenizer* tokenizer) {
  constexpr size_t kGuesses = 5;
  std::vector<int32_t> ids(logits.size());
  std::iota(ids.begin(), ids.end(), 0);
  const size_t count = std::min(kGuesses, ids.size());
  std::ranges::partial_sort(ids, ids.begin() + count, std::greater(), [&](int32_t id) { return logits[id]; });

  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - logits[ids[0]]);
  std::vector<Guess> guesses;
  for (const int32_t id : std::span(ids).first(count))
    guesses.push_back({.id = id,
                       .text = tokenizer ? std::optional(tokenizer->decode({&id, 1})) : std::nullopt,
                       .score = static_cast<float>(std::exp(logits[id] - logits[ids[0]]) / sum)});
  return guesses;
}

Blanks fill_blanks(const Sequence& sequence, std::span<const float> logits, size_t entries,
                   const Tokenizer* tokenizer) {
  Blanks blanks;
  for (const int position : sequence.positions)
    if (!sequence.encoding || (*sequence.encoding)[position].id == tokenizer->mask_id())
      blanks.filled.push_back(
          {.position = position, .guesses = likeliest_tokens(logits.subspan(position * entries, entries), tokenizer)});
  return blanks;
}

Features features(const Sequence& sequence, std::span<const float> hidden, size_t width,
                  std::span<const float> pooled) {
  std::vector<float> mean(width);
  for (const int position : sequence.positions)
    for (size_t i = 0; i < width; ++i) mean[i] += hidden[position * width + i] / sequence.positions.size();
  return {.embedding = std::move(mean), .is_plain_mean = true, .pooled = {pooled.begin(), pooled.end()}};
}

// A decoder that reads the input ids moved on has their padding too.
std::string_view output_mask_name(const Batch& batch, const Network& network) {
  const bool has_own = network.decoder && (batch.contains("decoder_attention_mask") ||
                                           &decoder_source(batch, network) != &batch.at("input_ids"));
  return has_own ? "decoder_attention_mask" : "attention_mask";
}

Sequence sequence_at(size_t index, int length, const Tensor* mask, const Texts& texts) {
  Sequence sequence;
  if (!texts.rows.empty())
    sequence = {.input = &texts.rows[index].text->input, .encoding = &texts.rows[index].text->tokens};

  for (int position = 0; position < length; ++position)
    if (!mask || mask->real(index * length + position) != 0) sequence.positions.push_back(position);
  return sequence;
}

std::vector<Answer> answer_each_row(const Executor& executor, const Batch& batch, const Texts& texts) {
  const Network& network = executor.model().network();
  const int length = network.decoder ? executor.layout().decoder_length() : executor.layout().length();
  const Tensor* mask = find_tensor(batch, output_mask_name(batch, network));
  const BatchOutput logits(executor, "logits"), probabilities(executor, "probabilities"),
      starts(executor, "start_logits"), ends(executor, "end_logits"), pooled(executor, "pooler_output"),
      embeddings(executor, "sentence_embedding"),
      hidden(executor, network.head == Head::kNone ? "last_hidden_state" : "");

  const auto answer_for = [&](size_t i) -> Answer {
    const Sequence sequence = sequence_at(i, length, mask, texts);
    switch (network.head) {
      case Head::kImageClassification:
      case Head::kSequenceClassification: return classify(network, logits[i], probabilities[i]);
      case Head::kTokenClassification: return group_entities(sequence, probabilities[i], network.labels);
      case Head::kQuestionAnswering:
        return best_span(sequence, texts.rows.empty() ? nullptr : &texts.rows[i], starts[i], ends[i]);
      case Head::kMaskedLm: return fill_blanks(sequence, logits[i], logits[i].size() / length, texts.tokenizer);
      case Head::kSeq2SeqLm:
      case Head::kCausalLm: {
        const size_t entries = logits[i].size() / length;
        return NextToken{
            likeliest_tokens(logits[i].subspan(sequence.positions.back() * entries, entries), texts.tokenizer)};
      }
      case Head::kSentenceEmbedding:
        return Features{.embedding = {embeddings[i].begin(), embeddings[i].end()},
                        .pooled = {pooled[i].begin(), pooled[i].end()}};
      case Head::kNone: break;
    }
    return features(sequence, hidden[i], hidden[i].size() / length, pooled[i]);
  };
  std::vector<Answer> answers(executor.layout().capacity().sequences);
  for (size_t i = 0; i < answers.size(); ++i) answers[i] = answer_for(i);
  return answers;
}

}  // namespace

std::vector<Reply> AnswerReader::read(const Executor& executor, const Batch& batch, const Texts& texts) {
  std::vector<Answer> answers = answer_each_row(executor, batch, texts);
  std::vector<Reply> replies;
  for (size_t i = 0; i < answers.size(); ++i) {
    const TextRow* row = texts.rows.empty() ? nullptr : &texts.rows[i];
    if (auto* found = std::get_if<Extract>(&answers[i]); found && row) {
      if (best_so_far_ && best_so_far_->span.score >= found->span.score) *found = *best_so_far_;
      best_so_far_ = row->is_last_of_text() ? std::nullopt : std::optional(*found);
    }
    if (!row || row->is_last_of_text()) replies.push_back({std::move(answers[i]), row ? row->text : nullptr});
  }
  return replies;
}

}  // namespace floorline
