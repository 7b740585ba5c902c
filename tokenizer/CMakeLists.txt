pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(sentencepiece REQUIRED IMPORTED_TARGET sentencepiece)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_path(PROTOZERO_INCLUDE protozero/pbf_message.hpp REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(floorline_tokenizer STATIC ${sources})
target_include_directories(floorline_tokenizer SYSTEM PRIVATE ${PROTOZERO_INCLUDE})
target_link_libraries(floorline_tokenizer PUBLIC floorline_weights
  PRIVATE PkgConfig::utf8proc PkgConfig::pcre2 PkgConfig::sentencepiece OpenSSL::Crypto)
