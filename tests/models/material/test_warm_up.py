"""A kernel that compiled at the first defect would hold up a worker for seconds."""

import subprocess
import sys

from tests.models.material.webs import cloth_model
from tests.service.running import ROOT

SCRIPT = """
import sys
from numba.core.dispatcher import Dispatcher
from tests.models.material.webs import *
from flawline_models.model_file import read_model

def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("flawline_models")]
    kernels = [each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)]
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

inspector = Inspector([load_detector(read_model(sys.argv[1]))])
before, web = compiled(), cloth(lines=2000)
web[:, 500:502], web[disc(web, 300, 700, 20)], web[1000:1010] = 0, 255, 60
web[1500:] *= 0.8
assert before and inspector.inspect(as_pixels(web)).defects
print(*(name for name, _ in compiled() - before), end="")
"""


def test_no_kernel_is_left_to_compile_once_a_model_has_loaded(tmp_path):
    cloth_model("texture", "none")[1].save(model := tmp_path / "model.flawline")
    done = subprocess.run([sys.executable, "-c", SCRIPT, model], cwd=ROOT, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("", "")
