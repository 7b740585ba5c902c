#include "bench/cli/file_use.h"

#include <set>

#include "bench/cli/nsight.h"
#include "bench/input/image_file.h"
#include "bench/results/csv.h"

namespace floorline {

FileUse file_use(const Options& options, std::string_view command) {
  const bool keeps_points = command == "bench" || command == "compare" || command == "merge";
  FileUse use{.models = options.models,
              .inputs = {options.input_file == "-" ? NamedFile{"stdin", "/dev/stdin"}
                                                   : NamedFile{"--input", options.input_file},
                         {"--labels", options.labels_file},
                         {"the labels", labels_beside(options.input_file).value_or("")},
                         {"--tensors", options.tensors_file},
                         {"--python", options.python}},
              .outputs = {{"--save", options.save_file},
                          command == "report" ? NamedFile{"the page", page_file(options)}
                                              : NamedFile{"--output", options.output_file, keeps_points},
                          {"--csv", options.csv_file}},
              .trace_folder = options.trace_folder.value_or("")};
  for (const std::string& file : options.plugins) use.inputs.push_back({"--plugin", file});
  for (const std::string& file : options.result_files) use.inputs.push_back({"the result", file});
  if (options.nsys || options.ncu_layer) use.outputs.push_back({"--report", nsight_report_file(options)});
  if (options.grid_csv) std::ranges::copy(grid_files(options.models), std::back_inserter(use.outputs));
  return use;
}

std::vector<NamedFile> grid_files(const std::vector<std::string>& models) {
  std::vector<NamedFile> files;
  for (const std::string& model : std::set(models.begin(), models.end()))
    files.push_back({"--grid-csv's", grid_file_name(model)});
  return files;
}

std::filesystem::path page_file(const Options& options) {
  if (!options.output_file.empty()) return options.output_file;
  return std::filesystem::path(options.result_files.front()).replace_extension(".html");
}

}  // namespace floorline
