#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/answer/answer.h"

namespace floorline {

// One object on one line. Programs rely on the keys, which docs/results.md lists.
std::string answer_json(const Reply& reply, std::optional<double> latency_us, std::optional<float> loss);
std::string continuation_json(const std::vector<int32_t>& ids, const Texts& texts, size_t row,
                              std::optional<double> first_token_us, std::optional<double> latency_us);
std::string encoding_json(const Encoding& encoding, const Tokenizer& tokenizer);

}  // namespace floorline
