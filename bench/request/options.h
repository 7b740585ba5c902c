#pragma once

#include "base/json_value.h"
#include "bench/request/request.h"

namespace floorline {

using Words = std::vector<std::string>;

// A member of one Request, under the name that users know. It means the same in every command that takes it.
struct Option {
  enum class Arity { kSwitch, kOne, kList, kRepeated };  // A list's words may have commas between them.

  std::string flag, group, value_name, help;
  Arity arity = Arity::kOne;
  std::function<void(const Words&)> set;
  std::function<Words()> get;
};

inline constexpr const char* kOutputGroup = "Output";
inline constexpr const char* kSweepGroup = "Sweeps";

std::vector<Option> options_of(Request& request);  // Those of its command, in the order of --help.

// Command lines, Python's keywords, the C++ API and workers all come through here. Throws a usage error.
void set_option(Request& request, const std::string& flag, Words words);

Words option_words(Request request, const std::string& flag);
Words as_command_line(const Request& request);

// "command", "models", "texts", "result_files", "command_line", and the "options" that are not at their defaults, by
// keyword. A value is a word, a list of words, or true or false. A word that is not UTF-8 is {"bytes": [...]}.
Json request_json(const Request& request);
Request request_from(const Json& json);

}  // namespace floorline
