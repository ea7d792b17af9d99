from typing import Literal

from manyways.settings import Settings


class ExportSettings(Settings):
    quantization: Literal["int8", "float16", "bfloat16", "float32"] = "int8"
