file(GLOB sources CONFIGURE_DEPENDS *.cpp)
floorline_device_test(engine SOURCES ${sources} LIBRARIES floorline_engine)

if(TARGET engine_tests_emulated)
  target_sources(engine_tests_emulated PRIVATE emulated/queueing_test.cpp)
  target_compile_options(engine_tests_emulated PRIVATE ${FLOORLINE_TEST_OPTIMIZATION})
endif()
