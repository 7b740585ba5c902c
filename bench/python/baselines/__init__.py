"""The side of PyTorch, ONNX Runtime and OpenVINO in `floorline compare`. The program carries these files, and has one
process for each mode at each point; base/worker.h describes what they say to each other."""
