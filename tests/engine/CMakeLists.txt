file(GLOB sources CONFIGURE_DEPENDS *.cpp)
floorline_device_test(engine SOURCES ${sources} LIBRARIES floorline_engine)
floorline_register_on_gpu(engine h100 CudaParity.OurOwn*:CudaParity.Products*)
floorline_register_on_gpu(engine t4 CudaParity.OurOwn*:Parity.EveryLayerMatchesPyTorchInFp16/Cuda)

if(TARGET engine_tests_emulated)
  target_sources(engine_tests_emulated PRIVATE emulated/queueing_test.cpp)
  target_compile_options(engine_tests_emulated PRIVATE ${FLOORLINE_TEST_OPTIMIZATION})
endif()
