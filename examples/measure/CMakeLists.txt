cmake_minimum_required(VERSION 3.25)
project(measure LANGUAGES CXX)

find_package(floorline REQUIRED)
add_executable(measure measure.cpp)
target_link_libraries(measure PRIVATE floorline::floorline)
