"""Check, convert and verify a model's ONNX graph. None of this needs torch or a GPU."""
