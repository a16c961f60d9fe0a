"""Pretrained encoders: find their files, run them in ONNX Runtime, and keep the vectors that they give."""
