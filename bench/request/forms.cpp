#include "bench/request/forms.h"

#include <charconv>
#include <sstream>

#include "base/naming.h"
#include "bench/request/modes.h"

namespace floorline {
namespace {

template <typename Number>
std::optional<Number> number_in(std::string_view word, Number least, Number most) {
  const std::string digits = plain_word(word);
  const char* const end = digits.data() + digits.size();
  Number number{};
  const auto [rest, error] = std::from_chars(digits.data() + digits.starts_with('+'), end, number);
  return error == std::errc() && rest == end && number >= least && number <= most ? std::optional(number)
                                                                                  : std::nullopt;
}

template <typename Number>
Form<Number> number_form(std::string name, Number least, Number most) {
  return {std::move(name), [=](const std::string& word) {
            if (const std::optional<Number> number = number_in(word, least, most)) return *number;
            fail(ErrorKind::kUsage, "expected {} to {}, found {}", least, most, word);
          }};
}

double read_percentage(const std::string& word) {
  const std::string text = plain_word(word);
  const std::optional<double> percent = number_in(text.substr(0, text.size() - text.ends_with('%')), 0.0, 1e6);
  if (!percent) fail(ErrorKind::kUsage, "expected a percentage such as 5 or 2.5%, found {}", word);
  return *percent / 100;
}

DeviceChoice read_device(const std::string& word) {
  if (const std::optional<DeviceChoice> choice = DeviceChoice::parse(word)) return *choice;
  fail(ErrorKind::kUsage, "expected {}, found {}", DeviceChoice::kForms, word);
}

std::string write_device(const DeviceChoice& choice) {
  return !choice.kind ? "auto" : choice.kind == DeviceKind::kCpu ? "cpu" : fmt::format("cuda:{}", choice.gpu);
}

std::string read_baseline(const std::string& word) {
  std::string name = plain_word(word);
  std::ranges::replace(name, '_', '-');
  if (name == "all" || find_mode(name)) return name;
  const std::vector<std::string> modes = names_of(kModes, &Mode::name);
  fail(ErrorKind::kUsage, "expected all, or any of {}; found {}.{}", fmt::join(modes, ", "), word,
       suggest(word, modes));
}

Shard read_shard(const std::string& word) {
  const size_t slash = word.find('/');
  const std::optional<int> count = slash == word.npos ? std::nullopt : number_in(word.substr(slash + 1), 1, INT32_MAX);
  const std::optional<int> number = count ? number_in(word.substr(0, slash), 0, *count) : std::nullopt;
  if (!number) fail(ErrorKind::kUsage, "expected I/N with I from 1 to N, such as 2/4; found {}", word);
  return {*number, *count};
}

// "1,1,3,1", or as in Python: "wait=1, active=3".
TraceSchedule read_schedule(const std::string& list) {
  constexpr int kMostRuns = 10'000;
  constexpr Names<int TraceSchedule::*, 4> kParts{{{"wait", &TraceSchedule::wait},
                                                   {"warmup", &TraceSchedule::warmup},
                                                   {"active", &TraceSchedule::active},
                                                   {"repeat", &TraceSchedule::repeat}}};
  const std::vector<std::string> words = split_at_commas(list);
  if (words.size() > kParts.size()) fail(ErrorKind::kUsage, "expected at most wait, warmup, active and repeat");
  TraceSchedule schedule;
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t equals = words[i].find('=');
    const auto part = equals == std::string::npos ? kParts[i].second : one_of(kParts).read(words[i].substr(0, equals));
    const Form<int> count = count_from(part == &TraceSchedule::active ? 1 : 0, kMostRuns);
    schedule.*part = naming(name_in(kParts, part), [&] { return count.read(words[i].substr(equals + 1)); });
  }
  return schedule;
}

}  // namespace

Form<std::string> any_text(std::string name) { return {std::move(name), std::identity()}; }
Form<int> count_from(int least, int most) { return number_form("N", least, most); }
Form<float> real_up_to(float most) { return number_form("X", 0.0F, most); }
Form<bool> on_or_off() { return one_of(Names<bool, 2>{{{"on", true}, {"off", false}}}); }
Form<DeviceChoice> device_form() { return {"auto|cpu|cuda[:N]", read_device, write_device}; }
Form<std::string> baseline_form() { return {"A[,B]", read_baseline}; }

Form<bool> true_or_false() {
  return one_of(Names<bool, 8>{{{"true", true},
                                {"false", false},
                                {"on", true},
                                {"off", false},
                                {"yes", true},
                                {"no", false},
                                {"1", true},
                                {"0", false}}});
}

Form<double> percentage() {
  return {"PERCENT", read_percentage, [](double share) { return fmt::to_string(100 * share); }};
}

Form<Shard> shard_form() {
  return {"I/N", read_shard, [](const Shard& shard) { return fmt::format("{}/{}", shard.number, shard.count); }};
}

Form<TraceSchedule> schedule_form() {
  return {"W,W,A,R", read_schedule,
          [](const TraceSchedule& s) { return fmt::format("{},{},{},{}", s.wait, s.warmup, s.active, s.repeat); }};
}

std::vector<std::string> split_at_commas(const std::string& list) {
  std::vector<std::string> words;
  std::istringstream stream(list);
  for (std::string word; std::getline(stream, word, ',');)
    if (!word.empty()) words.push_back(word);
  return words;
}

}  // namespace floorline
