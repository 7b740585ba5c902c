#include "tests/weights/curl_time_limits.h"

#include <curl/curl.h>

#include <cstdarg>
#include <utility>

namespace floorline::test {
namespace {

thread_local std::vector<long> time_limits_ms;

}  // namespace

std::vector<long> take_time_limits_ms() { return std::exchange(time_limits_ms, {}); }

CURLcode real_setopt(CURL* curl, unsigned option, ...) __asm__("__real_curl_easy_setopt");
CURLcode wrapped_setopt(CURL* curl, unsigned option, ...) __asm__("__wrap_curl_easy_setopt");

// Every option's value is one word, be it a number or a pointer.
CURLcode wrapped_setopt(CURL* curl, unsigned option, ...) {
  va_list arguments;
  va_start(arguments, option);
  const long value = va_arg(arguments, long);
  va_end(arguments);
  if (option == CURLOPT_TIMEOUT_MS) time_limits_ms.push_back(value);
  return real_setopt(curl, option, value);
}

}  // namespace floorline::test
