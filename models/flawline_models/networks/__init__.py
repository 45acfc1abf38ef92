"""What the methods with a neural network share: its layers, training with JAX, and export to ONNX.

A method writes its forward pass once, as calls to `layers.Operations`. Given `JaxOperations`, that function computes
arrays that can be differentiated. Given `OnnxOperations`, it builds the graph that the line runs.

Only `layers` may be imported when a model is loaded, because the other modules import JAX or onnx.
"""
