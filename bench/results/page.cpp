#include "bench/results/page.h"

#include "bench/embedded.h"
#include "bench/results/privacy.h"
#include "bench/sweep/crossover.h"

namespace floorline {
namespace {

// All that the page's script reads, so that nothing else of a result is shared with it. The fields of a list are those
// of each element, and true takes a value whole.
Json drawn_fields() {
  const auto fields = [](std::initializer_list<const char*> keys, Json inner = Json::object()) {
    for (const char* key : keys) inner[key] = true;
    return inner;
  };
  const Json summary = fields({"median", "count"}), layer = fields({"name", "kind", "time_us", "fused_into"});
  const Json step = fields({"id", "work", "variant", "time_us", "share", "floor_us", "bound", "flops", "bytes"});
  const Json pass = fields({"passes"}, {{"steps", step}});
  const Json side = fields({"name", "error", "remark", "noisy", "agrees", "other_tokens", "ratio", "relative_error",
                            "max_abs_error", "compile_us", "versions"},
                           {{"latency_us", summary}, {"device_us", summary}});
  const Json ladder =
      fields({"eager_us", "floorline_us", "parts", "op_calls", "kernels", "floorline_steps", "unequal_kernels"},
             {{"layers",
               fields({"name", "kind", "range", "pytorch_us", "floorline_us", "op_calls", "fused_into", "parts_us"})}});
  const Json environment =
      fields({"command", "host", "system", "slurm_job", "date", "version", "commit", "versions", "emulated"},
             {{"device", fields({"name", "threads"})},
              {"ceilings", fields({"flops_per_second", "bytes_per_second", "was_busy"})}});

  Json result = side;
  result.update(fields({"model", "label", "head", "batch", "seq", "new_tokens", "backward", "dropout", "real_tokens",
                        "padded_tokens", "computed_tokens"}));
  result.update(fields({"device", "dtype", "fuse", "launch", "kernels", "tune", "pdl", "padding"}));
  result.update(fields({"flops", "floor_bytes", "floor_us", "peak_bytes", "confidence", "throttled_rounds",
                        "throttled_runs", "why_no_ladder", "unused_variants"}));
  result.update({{"environment", environment},
                 {"baselines", side},
                 {"rungs", side},
                 {"ladder", ladder},
                 {"first_differing_layer", fields({"name"})},
                 {"total", layer},
                 {"layers", layer},
                 {"steps", step},
                 {"prefill", pass},
                 {"decode", pass}});
  return result;
}

void keep_only(Json& json, const Json& fields) {
  if (fields == true) return;
  if (json.is_array())
    for (Json& element : json) keep_only(element, fields);
  if (!json.is_object()) return;
  Json kept = Json::object();
  for (const auto& entry : json.items()) {
    if (!fields.contains(entry.key())) continue;
    keep_only(entry.value(), fields[entry.key()]);
    kept[entry.key()] = std::move(entry.value());
  }
  json = std::move(kept);
}

// With no "<", no text in it can end the element or open a comment.
std::string as_script_data(const Json& json) {
  std::string data;
  for (const char letter : to_text(json)) letter == '<' ? data += "\\u003c" : data += letter;
  return data;
}

}  // namespace

std::string report_page(Json results, const PageOptions& options) {
  keep_only(results, drawn_fields());
  Json data{{"title", options.title}, {"crossovers", find_crossovers(results)}, {"results", std::move(results)}};
  anonymize(data, options.shows_texts);
  std::string page, style, script;
  for (const auto& [name, text] : page_files())
    (name.ends_with(".html") ? page : name.ends_with(".css") ? style : script) += text;
  const auto fill = [&](std::string_view mark, const std::string& text) {
    page.replace(page.find(mark), mark.size(), text);
  };
  fill("/* style */", style);
  fill("/* script */", script);
  fill("/* data */", as_script_data(data));
  return page;
}

}  // namespace floorline
