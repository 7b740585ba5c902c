#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bench/measure/sampling.h"
#include "bench/report/table.h"
#include "bench/request/request.h"

namespace floorline {

// Results go to stdout, and all else to stderr. print() throws if they cannot be written. All of these spell out
// control characters, even for a pipe, which may end at a terminal. JSON means the same after that.
void print(std::string_view text);
void print_csv(std::string_view rows);  // It has no escapes, so only a terminal gets it changed.
void print_aside(std::string_view text);
void note(std::string_view line);

// From here on, messages name options by their keywords, for Python.
void name_options_by_keyword();
bool names_options_by_keyword();

Listener console_listener();

// A terminal has a width, and takes styles unless NO_COLOR is set or it is dumb.
Screen stdout_screen();

// On a terminal, a bar with a text after it, which lasts until anything else is printed. Elsewhere, nothing.
void show_bar(double share, std::string_view text);
void clear_bar();

// A bar, and one line when the file is done.
void show_download(std::string_view file, int64_t done_bytes, int64_t total_bytes);

// How far a sweep has got, and the time left: a bar on a terminal, and elsewhere a line for each point.
class Progress {
 public:
  Progress(size_t done, size_t total) : done_before_(done), done_(done), total_(total) {}

  void begin(std::string point);
  void show(double share_of_point, std::string_view doing) const;
  void end(std::string_view outcome);

 private:
  std::string time_left(double share_of_point) const;

  Stopwatch watch_;
  size_t done_before_;
  size_t done_;
  size_t total_;
  std::string point_;
};

}  // namespace floorline
