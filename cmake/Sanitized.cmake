# Most of a sanitized build goes on optimising the checks, which pays only for the kernels. Include this after the
# folders, so that it overrides their own options. The fuzzer runs long enough to want all of its code optimised.
if(FLOORLINE_SANITIZE AND NOT FLOORLINE_SANITIZE MATCHES fuzzer)
  foreach(folder IN ITEMS base weights tokenizer engine bench)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    set_property(TARGET ${targets} APPEND PROPERTY COMPILE_OPTIONS -Og)
  endforeach()
endif()
