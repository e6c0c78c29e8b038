from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def starvla(tmp_path_factory, cli, small_vlms):
    from starvla_run import write_run

    folder = tmp_path_factory.mktemp("starvla")
    policy = write_run(folder / "run", small_vlms["qwen3_vl"], CoT_prompt="Task: {instruction} Think.")
    cli.json("import-starvla", folder / "run", "--out", folder / "imported")
    return SimpleNamespace(run=folder / "run", imported=folder / "imported", policy=policy)
