file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(floorline_base STATIC ${sources})
target_link_libraries(floorline_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json PRIVATE ${CMAKE_DL_LIBS})
