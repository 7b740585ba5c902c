#pragma once

#include <span>

#include "base/embedded_file.h"

namespace floorline {

// cmake/Embed.cmake defines these.
std::span<const EmbeddedFile> baseline_files();
std::span<const EmbeddedFile> page_files();

}  // namespace floorline
