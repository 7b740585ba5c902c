#pragma once

#include <string>

#include "base/json_value.h"

namespace floorline {

struct PageOptions {
  std::string title;
  bool shows_texts = false;
};

// One HTML file that needs nothing else. Its script, in bench/page, draws the results that it carries.
std::string report_page(Json results, const PageOptions& options);

}  // namespace floorline
