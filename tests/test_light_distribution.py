"""The distribution that runs the rules alone: what its wheel holds, and that this is enough."""

import re
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
WHOLE, LIGHT = (
    tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    for folder in (ROOT, ROOT / "packaging" / "rules")
)
# It runs from the wheel, and whatever the wheel does not require cannot be imported.
SCRIPT = """
import sys
folder, absent, *commands = sys.argv[1:]
sys.path.insert(0, folder)
sys.modules.update(dict.fromkeys(absent.split()))
from manyways.cli.main import main
for command in commands:
    try:
        main(command.split())
    except SystemExit as end:
        print("status", end.code, file=sys.stderr)
"""


def required_by(requirements, extras=("",)):
    for one in map(Requirement, requirements):
        if not one.marker or any(one.marker.evaluate({"extra": extra}) for extra in extras):
            yield canonicalize_name(one.name)
            yield from required_by(metadata.requires(one.name) or [], ("", *one.extras))


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    build = f"import backend; backend.build_wheel({str(folder)!r}, {{'distribution': 'rules'}})"
    script = f"import sys; sys.path.insert(0, 'packaging'); {build}"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_it_is_the_whole_product_less_its_models_and_heavy_libraries(unpacked):
    assert LIGHT["version"] == f"{WHOLE['version']}+rules"
    assert set(LIGHT["dependencies"]) < set(WHOLE["dependencies"])
    assert {"torch", "scipy", "ctranslate2"}.isdisjoint(required_by(LIGHT["dependencies"]))
    assert not list(unpacked.rglob("*.safetensors"))


def test_it_checks_and_cleans_and_says_what_else_needs(unpacked, tmp_path):
    present = {"manyways", *required_by(LIGHT["dependencies"])}
    absent = [
        module
        for module, owners in metadata.packages_distributions().items()
        if present.isdisjoint(map(canonicalize_name, owners))
    ]
    files = {
        "terms.csv": "en,de\nfile,Datei\n",
        "en.yml": "en:\n  open: Open\n",
        "de.yml": "de:\n  open: Öffnen\n",
        "terms.txt": "Hello.\n",
        "pairs.tsv": "en\tde\nOpen the files.\tÖffnen Sie die Akten.\nTake 5 mg.\tNimm 5 g.\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    rules = "--detector rules --glossary terms.csv"
    commands = {
        f"check pairs.tsv {rules} --fail-on any --format sarif --report page.html": "1",
        f"check {ROOT / 'tests/fixtures/corpora/messages.po'} --detector rules": "0",
        "convert pairs.tsv pairs.xlsx": "0",
        "convert pairs.xlsx pairs.tmx": "0",
        "clean pairs.tmx --detector rules --out clean.tmx": "0",
        "check de.yml --source en.yml --detector rules": "0",
        "check pairs.tsv": "2",
        "translate terms.txt": "2",
    }
    command = [sys.executable, "-c", SCRIPT, unpacked, " ".join(absent), *commands]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert re.findall(r"^status (\d)", done.stderr, re.M) == list(commands.values()), done.stderr
    assert "mg became g" in done.stdout and "Datei" in done.stdout
    assert done.stderr.count("only the rules") == 2
