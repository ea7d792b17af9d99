"""Takes the light distribution's files from the project's source, leaving out the models."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SourceWithoutModels(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root).parents[1]
        for path in (root / "src" / "manyways").rglob("*"):
            name = path.relative_to(root / "src")
            is_model = path.suffix == ".safetensors" or "starter" in name.parts
            if path.is_file() and not is_model and "__pycache__" not in name.parts:
                build_data["force_include"][str(path)] = name.as_posix()
        build_data["extra_metadata"][str(root / "LICENSE")] = "LICENSE"
