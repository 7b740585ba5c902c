# Which GPUs to compile for, as values of CMAKE_CUDA_ARCHITECTURES.

# The compute capabilities of this machine's GPUs, such as 7.5.
function(floorline_list_gpus result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE gpus ERROR_QUIET)
  string(REPLACE "\n" ";" gpus "${gpus}")
  list(FILTER gpus INCLUDE REGEX "^[0-9]+\\.[0-9]$")
  set(${result} "${gpus}" PARENT_SCOPE)
endfunction()

# Machine code for each compute capability that follows, from 7.5 on. For one that is newer than the toolkit, the driver
# compiles sm_80's PTX.
function(floorline_architectures_for result)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  list(TRANSFORM ARGN REPLACE "\\." "" OUTPUT_VARIABLE gpus)
  set(architectures "")
  foreach(gpu IN LISTS gpus)
    if(gpu LESS 75)
      continue()
    elseif(known MATCHES "sm_${gpu}\n")
      list(APPEND architectures ${gpu}-real)
    else()
      list(APPEND architectures 80-virtual)
    endif()
  endforeach()
  list(REMOVE_DUPLICATES architectures)
  list(TRANSFORM architectures REPLACE "^90-" "90a-")
  set(${result} "${architectures}" PARENT_SCOPE)
endfunction()
