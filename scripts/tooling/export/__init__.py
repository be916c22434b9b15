"""Makes the test networks, for TOSA and for ONNX Runtime."""
