"""hatchling, with a setting that builds the light distribution from the project's root.

pre-commit can only run `pip install .` there, and adds `--config-settings=distribution=rules`.
"""

import contextlib
from pathlib import Path

from hatchling import build
from hatchling.build import build_editable as build_editable
from hatchling.build import build_sdist as build_sdist
from hatchling.build import get_requires_for_build_editable as get_requires_for_build_editable


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    is_light = (config_settings or {}).get("distribution") == "rules"
    out = str(Path(wheel_directory).resolve())
    with contextlib.chdir("packaging/rules" if is_light else "."):
        return build.build_wheel(out)
