find_package(hwy REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
floorline_test(weights SOURCES ${sources} LIBRARIES Threads::Threads hwy::hwy floorline_fake_clock)
target_link_options(weights_tests PRIVATE LINKER:--wrap=curl_easy_setopt)
