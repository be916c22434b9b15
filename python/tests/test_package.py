"""The script, the stubs, and the examples of the docs."""

import ast
import doctest
import re
import subprocess
import sys
from pathlib import Path

import graphs
import pytest
from graphs import RESNET, ROOT

import tosa_assay
from tosa_assay import _core

EXAMPLE = re.compile(r"^```(pycon|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [p for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if EXAMPLE.search(p.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        else:
            test = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert doctest.DocTestRunner().run(test, clear_globs=False).failed == 0
            names = test.globs
    for name, function in names.items():
        if name.startswith("test_"):
            function()


def test_the_script_becomes_the_program(tmp_path):
    script = [sys.executable, "-m", "tosa_assay"]
    model = subprocess.check_output([*script, "--model-path"], text=True).strip()
    subprocess.run([model, RESNET, f"--output_dir={tmp_path}"], check=True)
    assert (tmp_path / "output.npy").read_bytes() == (RESNET / "expected/output.npy").read_bytes()
    assert subprocess.run([*script, "diff", RESNET, "--dump", RESNET / "dump"]).returncode == 1
    assert tosa_assay.__version__ in subprocess.check_output([*script, "--version"], text=True)


def test_all_public_names_exist_but_are_imported_late():
    assert graphs.run_python("print('tosa_assay._core' in sys.modules)") == "False"
    for name in tosa_assay.__all__:
        assert getattr(tosa_assay, name).__doc__


def declared_in(body):
    definitions = {node.name for node in body if hasattr(node, "name")}
    targets = [
        getattr(node, "target", None) or getattr(node, "targets", [None])[0] for node in body
    ]
    return {name for name in definitions | {t.id for t in targets if t} if name[0] != "_"}


def test_the_stub_has_the_names_of_the_extension():
    def public(owner):
        return {name for name in vars(owner) if name[0] not in "_@"}

    stub = ast.parse(Path(tosa_assay.__file__).with_name("_core.pyi").read_text())
    assert declared_in(stub.body) == public(_core)
    for node in stub.body:
        if isinstance(node, ast.ClassDef):
            kind = getattr(_core, node.name)
            assert declared_in(node.body) == set(getattr(kind, "__members__", public(kind)))
