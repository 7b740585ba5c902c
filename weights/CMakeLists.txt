find_package(CURL 7.85 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

file(GLOB sources CONFIGURE_DEPENDS *.cpp hub/*.cpp)
add_library(floorline_weights STATIC ${sources})
target_link_libraries(floorline_weights PUBLIC floorline_base PRIVATE CURL::libcurl OpenSSL::Crypto)
