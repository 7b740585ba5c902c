#include "bench/results/page.h"

#include "bench/embedded.h"
#include "bench/sweep/crossover.h"

namespace floorline {
namespace {

// They are most of a result's size, and the page does not draw them.
void drop_samples(Json& json) {
  if (!json.is_structured()) return;
  if (json.is_object())
    for (const char* key : {"samples", "spread_us", "rows", "above_floor", "arena_peak"}) json.erase(key);
  for (Json& inner : json) drop_samples(inner);
}

// With no "<", no text in it can end the element or open a comment.
std::string as_script_data(const Json& json) {
  std::string data;
  for (const char letter : to_text(json)) letter == '<' ? data += "\\u003c" : data += letter;
  return data;
}

}  // namespace

std::string report_page(Json results, const PageOptions& options) {
  drop_samples(results);
  const Json crossovers = find_crossovers(results);
  std::string page, style, script;
  for (const auto& [name, text] : page_files())
    (name.ends_with(".html") ? page : name.ends_with(".css") ? style : script) += text;
  const auto fill = [&](std::string_view mark, const std::string& text) {
    page.replace(page.find(mark), mark.size(), text);
  };
  fill("/* style */", style);
  fill("/* script */", script);
  fill("/* data */", as_script_data({{"title", options.title}, {"crossovers", crossovers}, {"results", std::move(results)}}));
  return page;
}

}  // namespace floorline
