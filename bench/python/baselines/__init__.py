"""PyTorch's and ONNX Runtime's side of `floorline compare`. The program carries these files, and has one process for
each mode at each point; base/worker.h describes what they say to each other."""
