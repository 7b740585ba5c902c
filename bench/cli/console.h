#pragma once

#include <cstdint>
#include <string_view>

#include "bench/report/table.h"

namespace floorline {

// Results go to stdout, and all else to stderr. print() throws if they cannot be written. All of these spell out
// control characters, even for a pipe, which may end at a terminal. JSON means the same after that.
void print(std::string_view text);
void print_csv(std::string_view rows);  // It has no escapes, so only a terminal gets it changed.
void print_aside(std::string_view text);
void note(std::string_view line);

inline constexpr std::string_view kHowToSkipTuning = " (--tune off skips this)";

// A terminal has a width, and takes styles unless NO_COLOR is set or it is dumb.
Screen stdout_screen();

// On a terminal, a bar with a text after it, which lasts until anything else is printed. Elsewhere, nothing.
void show_bar(double share, std::string_view text);
void clear_bar();

// A bar, and one line when the file is done.
void show_download(std::string_view file, int64_t done_bytes, int64_t total_bytes);

}  // namespace floorline
