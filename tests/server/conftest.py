import json
import shutil

import deepl
import pytest

from tests.server.serving import KEY, serving


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MANYWAYS_DATA", str(tmp_path_factory.mktemp("data")))
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setattr(deepl.http_client, "max_network_retries", 0)
        patch.setattr(deepl.http_client, "min_connection_timeout", 60)
        yield


@pytest.fixture(scope="session")
def relabelled(polite_model, tmp_path_factory):
    """Copy the polite model as one of another pair, without its formality switch."""

    def copy(source, target):
        folder = shutil.copytree(polite_model, tmp_path_factory.mktemp("relabelled") / "model")
        manifest = json.loads((folder / "manyways.json").read_text(encoding="utf-8"))
        manifest |= {"languages": [source, target], "tagging": None, "capabilities": []}
        (folder / "manyways.json").write_text(json.dumps(manifest), encoding="utf-8")
        return folder

    return copy


@pytest.fixture(scope="session")
def server(polite_model, relabelled):
    """Only en-de has the switch. The model of fr-de takes a formality through the rewriter."""
    others = [("fr", "de"), ("de", "en"), ("en", "pt-BR")]
    with serving(polite_model, *(relabelled(*pair) for pair in others), key=KEY) as running:
        yield running


@pytest.fixture(scope="session")
def starter_server():
    with serving("starter") as running:
        yield running
