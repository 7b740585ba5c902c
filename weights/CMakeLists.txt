find_package(CURL 7.85 REQUIRED)
find_package(hwy REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

file(GLOB sources CONFIGURE_DEPENDS *.cpp hub/*.cpp)
add_library(floorline_weights STATIC ${sources})
target_link_libraries(floorline_weights PUBLIC floorline_base PRIVATE CURL::libcurl hwy::hwy OpenSSL::Crypto)
set_source_files_properties(half_floats.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # Highway includes it again.
