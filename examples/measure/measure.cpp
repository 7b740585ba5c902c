#include <floorline/floorline.h>

#include <iostream>

int main(int argc, char** argv) {
  try {
    const std::string model = argc > 1 ? argv[1] : "preset:mnist";
    for (const auto& point : floorline::bench({.models = {model}, .batch = {1, 8}}).points)
      std::cout << "batch " << point.batch << ": " << point.latency_us << " us, floor " << point.floor_us << " us\n";
    std::cout << floorline::profile({.models = {model}, .options = {{"sort", "time"}, {"depth", "1"}}}).text;
  } catch (const floorline::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
