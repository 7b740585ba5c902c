#pragma once

#include <string>
#include <string_view>

namespace floorline {

// Text from a user or a file, with all that a terminal would obey spelled out: C0 controls and bytes that are not UTF-8
// as \x1b; and DEL, C1 controls, line separators and bidi controls as \u202e, which JSON reads as the same text.
std::string printable(std::string_view text);
std::string printable_lines(std::string_view text);  // Keeps line feeds and tabs.

}  // namespace floorline
