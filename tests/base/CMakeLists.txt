# These join the tests of weights/, since another program would compile the same headers again.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(weights_tests PRIVATE ${sources})
