file(GLOB sources CONFIGURE_DEPENDS *.cpp)
floorline_device_test(engine SOURCES ${sources} LIBRARIES floorline_engine)
floorline_register_on_gpu(engine h100 CudaParity.OurOwn*:CudaParity.Products*)
floorline_register_on_gpu(engine t4 CudaParity.OurOwn*:Parity.EveryLayerMatchesPyTorchInFp16/Cuda)
