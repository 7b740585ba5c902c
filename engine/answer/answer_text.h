#pragma once

#include "engine/answer/answer.h"

namespace floorline {

std::string answer_text(const Reply& reply);  // One line, for a terminal.

}  // namespace floorline
