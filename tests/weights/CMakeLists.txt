find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
floorline_test(weights SOURCES ${sources} LIBRARIES Threads::Threads)
