# Only the preset "fuzz" has libFuzzer. Elsewhere this puts the files in the list that the linter reads.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL json_mutation.cpp targets.cpp)
target_link_libraries(fuzz_targets PUBLIC floorline_bench)

if(FLOORLINE_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets ${FLOORLINE_ANY_BACK_END})
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
