floorline_test(api SOURCES model_test.cpp LIBRARIES floorline_api ${FLOORLINE_ANY_BACK_END})
set_tests_properties(api PROPERTIES LABELS races)

floorline_test(measuring_api SOURCES measure_test.cpp LIBRARIES floorline_api floorline_measuring_api ${FLOORLINE_ANY_BACK_END})
