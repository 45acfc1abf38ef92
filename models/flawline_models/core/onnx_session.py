"""ONNX Runtime sessions, on the processor that was asked for or not at all."""

import onnxruntime

from flawline_models.core.providers import Provider
from flawline_models.errors import InputError

_PROVIDERS: dict[Provider, list[str]] = {
    "cpu": ["CPUExecutionProvider"],
    "cuda": ["CUDAExecutionProvider"],
    "tensorrt": ["TensorrtExecutionProvider", "CUDAExecutionProvider"],
}


def open_session(graph: bytes, provider: Provider) -> onnxruntime.InferenceSession:
    """A session on one thread: the line runs a worker per core."""
    wanted = _PROVIDERS[provider]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    if wanted[0] in onnxruntime.get_available_providers():
        if provider != "cpu":
            onnxruntime.preload_dlls()  # CUDA's libraries, where pip has put them
        session = onnxruntime.InferenceSession(graph, options, providers=wanted)
        # The GPU build falls back to the CPU without raising.
        if session.get_providers()[0] == wanted[0]:
            session.disable_fallback()
            return session
    raise InputError(
        f"the provider '{provider}' was asked for, but the model would run on the CPU. "
        "Install the GPU build of ONNX Runtime and its CUDA libraries (docs/gpu.md), or use the provider 'cpu'."
    )
