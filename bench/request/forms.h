#pragma once

#include <fmt/ranges.h>

#include "base/error.h"
#include "bench/request/request.h"

namespace floorline {

// How an option's value is read from a word, and written as one. read() throws "expected ..., found ...".
template <typename Value>
struct Form {
  std::string name;  // For --help.
  std::function<Value(const std::string&)> read;
  std::function<std::string(const Value&)> write = [](const Value& value) { return fmt::to_string(value); };
};

template <typename Value, size_t kCount>
Form<Value> one_of(const Names<Value, kCount>& names) {
  const std::string choices = fmt::to_string(fmt::join(names_of(names), "|"));
  const auto read = [names, choices](const std::string& word) {
    if (const std::optional<Value> value = value_in(names, plain_word(word))) return *value;
    fail(ErrorKind::kUsage, "expected {}, found {}.{}", choices, word, suggest(word, names_of(names)));
  };
  return {choices.size() < 25 ? choices : "NAME", read,
          [names](Value value) { return std::string(name_in(names, value)); }};
}

Form<std::string> any_text(std::string name);
Form<int> count_from(int least, int most = 10'000'000);
Form<float> real_up_to(float most);
Form<bool> on_or_off();
Form<bool> true_or_false();
Form<double> percentage();
Form<DeviceChoice> device_form();
Form<std::string> baseline_form();
Form<Shard> shard_form();
Form<TraceSchedule> schedule_form();

std::vector<std::string> split_at_commas(const std::string& list);  // With no empty ones.

}  // namespace floorline
