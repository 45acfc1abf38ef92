"""What all methods share: strips, the detector and classifier protocols, findings, stitching and ONNX sessions."""
