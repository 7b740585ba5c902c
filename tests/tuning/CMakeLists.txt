# What a GPU's times decide, on the emulator with a scripted clock.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
floorline_test(tuning SOURCES ${sources} ../engine/tiny_models.cpp LIBRARIES floorline_api floorline_bench floorline_emulator)
set_tests_properties(tuning PROPERTIES LABELS emulated)
