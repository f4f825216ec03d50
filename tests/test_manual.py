"""The examples, and the manual's pages on experiments, at smoke size.

The pages on analyses and readers are run by the tests of those packages.
"""

import re
import shlex
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest

import tolman
from tolman.cli import main
from tolman.lab import _conduct, _forecast
from tolman.studies import _commands

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
PAGES = ["tutorial.md", "experiments.md", "mazes.md", "agents.md", "gymnasium.md"]


class InThisProcess(ThreadPoolExecutor):
    """Workers would spend most of a smoke run on imports."""

    map = staticmethod(map)


@pytest.fixture(autouse=True)
def smoke(tmp_path, monkeypatch):
    resolve = _commands.resolve
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    monkeypatch.setattr(_commands, "resolve", lambda s, c: resolve(s, {**c, "size": "smoke"}))
    with InThisProcess(1) as pool:
        for module in (_conduct, _forecast):
            monkeypatch.setattr(module, "local_workers", lambda count: nullcontext(pool))
        yield


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.toml")), ids=lambda p: p.name)
def test_an_example_runs(example):
    results = tolman.run(example, quiet=True)
    assert results.report.exists() and results.metrics["reward"].notna().all()


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs(page):
    blocks, names = BLOCK.findall((ROOT / "docs" / page).read_text(encoding="utf-8")), {}
    assert blocks
    for number, (language, title, text) in enumerate(blocks):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, names)
        elif language == "toml":
            settings = {"world": {"kind": "water-maze"}} | tomllib.loads(text)
            assert tolman.run(settings, out=f"block-{number}", quiet=True).report.exists()
        elif language == "sh":
            for line in re.findall("^tolman (.*)", text, re.MULTILINE):
                with pytest.raises(SystemExit, match=r"^0$"):
                    main(shlex.split(line, comments=True))
