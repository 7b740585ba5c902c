#include "bench/cli/copy_result.h"

#include "base/error.h"
#include "base/json_file.h"
#include "base/whole_file.h"
#include "bench/cli/destinations.h"

namespace floorline {

void copy_result(std::span<const std::string> words) {
  if (words.size() < 2) fail("{}: expected a result and its destination.", kCopyResultCommand);
  FileUse use{.outputs = {{"saving to", words[1]}}};
  for (const std::string& source : words.subspan(2)) {
    use.models.push_back(source);
    use.inputs.push_back({"the measurement's input", source});
  }
  const Destinations destinations(use);
  write_file(words[1], read_file(words[0], kMostJsonBytes));
}

}  // namespace floorline
