floorline_device_test(kernels SOURCES bf16_test.cpp check_test.cpp control_group_test.cpp threads_test.cpp
                      decoder_ops_test.cpp grouped_attention_test.cpp projection_ops_test.cpp
                      generation_ops_test.cpp gradient_ops_test.cpp image_ops_test.cpp
                      composite_ops_test.cpp contract_test.cpp op_test.cpp pooling_ops_test.cpp reference_check_test.cpp search_ops_test.cpp tuning_test.cpp
                      variants_test.cpp
                      LIBRARIES floorline_kernels floorline_test_processors)
floorline_register_on_gpu(kernels h100 *.OfLinearInTiles*/Cuda:*.OfLinearNorm/Cuda:*.OfAttention/Cuda:*.OfAttentionWith*/Cuda:ProjectionOps.GatedLinear/Cuda:GroupedAttention.OfW*/Cuda:GroupedAttention.OfMatrices*/Cuda)
floorline_register_on_gpu(kernels t4 GroupedAttention.OfADecodingStep/Cuda)

if(FLOORLINE_HAS_CUDA)
  target_sources(kernels_cases PRIVATE cudnn_test.cpp)
endif()
if(FLOORLINE_HAS_NVCC)
  floorline_test(cudnn_plans SOURCES cudnn_plans_test.cpp LIBRARIES floorline_native nlohmann_json::nlohmann_json)
  target_compile_definitions(cudnn_plans_tests PRIVATE FLOORLINE_DRIVER_STUB="${CUDA_cuda_driver_LIBRARY}")
endif()
