"""Times the programs beside Arm's model and ONNX Runtime."""
