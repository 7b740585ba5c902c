if(TARGET floorline_native)
  add_executable(small_net small_net.cpp)
  target_link_libraries(small_net PRIVATE floorline_measuring floorline_native)

  # Users build these against the installed library. This puts them in the list that the linter reads.
  foreach(example classify measure)
    add_executable(${example} EXCLUDE_FROM_ALL ${example}/${example}.cpp)
    target_link_libraries(${example} PRIVATE floorline::floorline)
  endforeach()
endif()
