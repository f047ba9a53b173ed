"""The TensorRT back end: build in a child process, cache, load, verify, run."""
