import os
import subprocess
import sys

import pytest
import torch

from manyways import InputError
from manyways.networks.hardware import choose_hardware, inference_hardware


def test_a_processor_without_avx512_trains_in_fp32():
    code = "from manyways.networks.hardware import *; print(choose_hardware('cpu').dtype)"
    environment = os.environ | {"ATEN_CPU_CAPABILITY": "default"}
    assert b"float32" in subprocess.check_output([sys.executable, "-c", code], env=environment)


def test_a_cpu_translates_in_fp32():
    assert inference_hardware("cpu").dtype == torch.float32


def test_an_absent_device_is_refused():
    with pytest.raises(InputError, match="Choose from: auto, cpu"):
        choose_hardware("cuda:99")
