"""CUDA through its driver API. Nothing here imports TensorRT."""
