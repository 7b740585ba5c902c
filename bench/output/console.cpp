#include "bench/output/console.h"

#include <sys/ioctl.h>
#include <unistd.h>
#include <csignal>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <utility>

#include "base/error.h"
#include "base/format.h"
#include "base/interruption.h"
#include "base/keywords.h"
#include "base/printable.h"

namespace floorline {
namespace {

bool is_bar_shown = false;
bool uses_keywords = false;

std::string in_callers_words(std::string_view text) { return uses_keywords ? with_keywords(text) : std::string(text); }

// Stands for ESC in a style until it is printed. It is random, so no other text can bring a style.
std::string_view own_escape() {
  static const std::string word = fmt::format("<{:08x}{:08x}>", std::random_device()(), std::random_device()());
  return word;
}

void write_to_stdout(std::string_view text) {
  clear_bar();
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  if (errno == EPIPE) throw Interrupted{SIGPIPE};  // Whoever started this had the signal ignored.
  fail("cannot write the output: {}.", std::strerror(errno));
}

std::string for_a_terminal(std::string_view text) {
  std::string safe;
  for (size_t at = text.find(own_escape()); at != text.npos; at = text.find(own_escape())) {
    safe += printable_lines(text.substr(0, at)) + '\033';
    text.remove_prefix(at + own_escape().size());
  }
  return safe + printable_lines(text);
}

}  // namespace

void print(std::string_view text) { write_to_stdout(for_a_terminal(in_callers_words(text))); }

void print_csv(std::string_view rows) { isatty(STDOUT_FILENO) ? print(rows) : write_to_stdout(rows); }

void print_aside(std::string_view text) {
  clear_bar();
  const std::string safe = for_a_terminal(text);
  std::fwrite(safe.data(), 1, safe.size(), stderr);
}

void note(std::string_view line) { print_aside(fmt::format("floorline: {}\n", printable(in_callers_words(line)))); }

void name_options_by_keyword() { uses_keywords = true; }

bool names_options_by_keyword() { return uses_keywords; }

Listener console_listener() {
  return {note, [](std::string_view text) { print_aside(in_callers_words(text)); }, show_download};
}

Screen stdout_screen() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return {};
  const char *no_color = std::getenv("NO_COLOR"), *terminal = std::getenv("TERM");
  const bool has_styles = !(no_color && *no_color) && terminal && std::string_view(terminal) != "dumb";
  return {.width = size.ws_col > 0 ? std::optional<size_t>(size.ws_col) : std::nullopt,
          .escape = std::string(has_styles ? own_escape() : "")};
}

void show_bar(double share, std::string_view text) {
  constexpr int kBarWidth = 20;
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return;
  const std::string filled(static_cast<size_t>(kBarWidth * std::clamp(share, 0.0, 1.0)), '#');
  // A line that wrapped could not be drawn over.
  const int room = std::max(0, (size.ws_col > 0 ? size.ws_col : 80) - kBarWidth - 4);
  print_aside(fmt::format("[{:<{}}] {:.{}}", filled, kBarWidth, printable(text), room));
  is_bar_shown = true;
}

void clear_bar() {
  if (std::exchange(is_bar_shown, false)) std::fputs("\r\033[K", stderr);
}

void show_download(std::string_view file, int64_t done_bytes, int64_t total_bytes) {
  static int64_t shown_megabytes = -1;  // It is called for every few kilobytes.
  if (done_bytes == total_bytes) {
    note(fmt::format("fetched {} ({})", file, format_scaled(total_bytes, "B")));
  } else if (std::exchange(shown_megabytes, done_bytes >> 20) != done_bytes >> 20) {
    show_bar(total_bytes > 0 ? 1.0 * done_bytes / total_bytes : 0,
             fmt::format("{} of {}, {}", format_scaled(done_bytes, "B"), format_scaled(total_bytes, "B"), file));
  }
}

}  // namespace floorline
