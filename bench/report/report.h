#pragma once

#include "bench/report/table.h"
#include "bench/request/request.h"

// A Result for people and for programs. It may be fresh, or from anyone's file. Every text ends in a newline.

namespace floorline {

std::string render(const Result& result, Format format, const View& view, const Screen& screen);

std::string latency_text(const Measurement& point);

// The layout of the usual compiled-against-eager script: eager's and the first compiled mode's median seconds. By the
// name of its file, one for each model.
std::map<std::string, std::string> grid_csv(const Result& result);
std::string grid_file_name(std::string model);
bool has_grid_baselines(const Result& result);

struct PageOptions {
  std::string title;
  bool shows_texts = false;
};

// One HTML file that needs nothing else.
std::string report_page(const std::vector<Measurement>& results, const PageOptions& options);

}  // namespace floorline
