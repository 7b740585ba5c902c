#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json_file.h"
#include "bench/input/columns.h"
#include "bench/input/line_reader.h"
#include "bench/input/text_file.h"
#include "tokenizer/unicode.h"

namespace floorline {
namespace {

using nlohmann::json;

ColumnNames keys_of(const json& object) {
  std::vector<std::string> keys;
  for (const auto& member : object.items()) keys.push_back(member.key());
  return ColumnNames(std::move(keys));
}

std::string text_at(const json& object, const std::string& key, std::string_view origin) {
  const json& value = object.at(key);
  if (!value.is_string()) {
    fail("{}: \"{}\": expected a string, found {}. Correct or delete the record.", origin, key, excerpt(value));
  }
  return value.get<std::string>();
}

bool is_list_of_strings(const json& value, size_t size) {
  return value.is_array() && value.size() == size &&
         std::all_of(value.begin(), value.end(), std::mem_fn(&json::is_string));
}

json parse_with_unique_keys(std::string_view text, std::string_view source) {
  json value = parse_json(text, source);
  if (value.is_structured()) check_unique_keys(text, source);
  return value;
}

class JsonRecords {
 public:
  explicit JsonRecords(std::vector<std::string> columns) : columns_(std::move(columns)) {}

  TextInput input_of(const json& record, const std::string& origin) {
    if (record.is_object() && !non_finite_number(record)) return input_of_object(record, origin);
    if (!columns_.empty()) {
      fail("{}: expected an object with the key \"{}\", found {}. Correct or delete the record.", origin, columns_[0],
           excerpt(record));
    }
    if (record.is_string()) return {.text = record.get<std::string>(), .origin = origin};
    if (is_list_of_strings(record, 1)) return {.text = record[0].get<std::string>(), .origin = origin};
    if (is_list_of_strings(record, 2))
      return {.text = record[0].get<std::string>(), .pair = record[1].get<std::string>(), .origin = origin};
    fail("{}: expected an object, a string or a pair of strings, found {}. Correct or delete the record.", origin,
         excerpt(record));
  }

 private:
  TextInput input_of_object(const json& object, const std::string& origin) {
    const ColumnNames keys = keys_of(object);
    const std::optional<Columns> found = keys.choose(columns_);
    if (!found) keys.refuse(columns_, origin);
    if (columns_.empty()) {
      columns_.push_back(keys[found->text]);
      if (found->pair) columns_.push_back(keys[*found->pair]);
    }

    TextInput input{.text = text_at(object, keys[found->text], origin), .origin = origin};
    if (found->pair) input.pair = text_at(object, keys[*found->pair], origin);
    if (found->label) {
      const json& label = object.at(keys[*found->label]);
      const bool is_missing = label.is_null() || excerpt(label) == "NaN";  // As pandas has it.
      if (!is_missing) input.label = label.is_string() ? label.get<std::string>() : excerpt(label);
    }
    return input;
  }

  std::vector<std::string> columns_;
};

class JsonLinesReader : public TextReader {
 public:
  JsonLinesReader(LineReader lines, std::vector<std::string> columns)
      : lines_(std::move(lines)), records_(std::move(columns)) {}

  std::optional<TextInput> next() override {
    while (lines_.peek() && trim_start(*lines_.peek()).empty()) lines_.skip();
    if (!lines_.peek()) return {};

    const std::string line(*lines_.peek()), origin = lines_.origin();
    lines_.skip();
    if (trim_start(trim_end(line)) == "{") {
      fail(
          "{}: expected one record a line or an array of records, found an object over several lines. Save the "
          "records in a list.",
          origin);
    }
    return records_.input_of(parse_with_unique_keys(line, origin), origin);
  }

 private:
  LineReader lines_;
  JsonRecords records_;
};

class JsonArrayReader : public TextReader {
 public:
  JsonArrayReader(LineReader lines, std::vector<std::string> columns)
      : name_(lines.name()), records_(std::move(columns)) {
    std::string text;
    for (; lines.peek(); lines.skip()) {
      text.append(*lines.peek());
      if (text.size() > kMostJsonBytes)
        fail("{}: expected an array of at most {} MiB, found more. Save it as JSON Lines.", name_,
             kMostJsonBytes >> 20);
      text.push_back('\n');
    }
    array_ = parse_with_unique_keys(text, name_);
  }

  // As the only line of a JSON Lines file, this could be one pair as well.
  bool is_two_strings() const { return is_list_of_strings(array_, 2); }

  std::optional<TextInput> next() override {
    if (taken_ == array_.size()) return {};
    const json& record = array_[taken_++];
    return records_.input_of(record, fmt::format("{}: record {}", name_, taken_));
  }

 private:
  std::string name_;
  JsonRecords records_;
  json array_;
  size_t taken_ = 0;
};

// How far ahead the next line with anything on it is, or the end.
size_t next_filled_line(LineReader& lines, size_t ahead) {
  while (lines.peek(ahead) && trim_start(*lines.peek(ahead)).empty()) ++ahead;
  return ahead;
}

}  // namespace

std::unique_ptr<TextReader> read_json_texts(const std::string& path, const std::vector<std::string>& columns,
                                            bool is_named_as_lines) {
  LineReader lines(path, kMostJsonBytes);
  const size_t first = next_filled_line(lines, 0);
  const std::string_view opening = trim_start(trim_end(lines.peek(first).value_or("")));
  if (!opening.starts_with('[')) return std::make_unique<JsonLinesReader>(std::move(lines), columns);

  // Within one array, a comma or a bracket would follow a line that ends in "]".
  const bool is_closed = opening.ends_with(']');
  const std::string_view following = trim_start(lines.peek(next_filled_line(lines, first + 1)).value_or("]"));
  if (is_closed && !following.starts_with(',') && !following.starts_with(']'))
    return std::make_unique<JsonLinesReader>(std::move(lines), columns);

  auto array = std::make_unique<JsonArrayReader>(std::move(lines), columns);
  if (is_named_as_lines && is_closed && array->is_two_strings()) {
    fail(
        "{}: cannot tell whether this is two texts or one pair. Name the file .json for two texts, or put the pair "
        "in a list of its own.",
        path);
  }
  return array;
}

}  // namespace floorline
