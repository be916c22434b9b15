"""The check of the guides must fail on each way in which a page can be untrue."""

import os
import subprocess

import pytest
from graphs import ROOT


def check(page, folder):
    (folder / "page.md").write_text(page)
    return subprocess.run(
        [ROOT / "scripts/checks/guides", folder / "page.md"],
        env=os.environ | {"PYTHONPATH": str(ROOT / "scripts")},
        stdout=subprocess.PIPE,
        text=True,
    )


def console(*lines):
    return "\n".join(["```console", *lines, "```\n"])


def test_a_true_page_passes(tmp_path):
    first = console("$ last=4", "$ false", "$ echo $?", "1")
    second = console("$ seq 1 \\", "    $last", "1", "...", "4", "$ echo a b c >&2", "a ... c")
    slow = console("$ echo 'backend runs: 2'; echo 'writing: 8/20'; echo done", "done")
    result = check(first + second + slow, tmp_path)
    assert result.returncode == 0
    assert "6 commands agree" in result.stdout


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (console("$ echo 1", "2"), "but it prints"),
        (console("$ seq 2", "1"), "but it prints"),
        (console("$ seq 3", "...", "3", "...", "1"), "but it prints"),
        (console("$ echo warning >&2"), "but it prints"),
        (console("$ true", "$ echo $?", "1"), "but it prints"),
        (console("$ false"), "exits with 1"),
        (console("$ tosa_assay --version", "..."), "exits with 127"),
        (console("$ exit", "$ true"), "ends the shell"),
        (console("$ true") + "```sh\ntosa_assay inspect x\n```\n", "outside a `console` block"),
        ("Only words.\n", "no command"),
    ],
)
def test_an_untrue_page_fails(page, message, tmp_path):
    result = check(page, tmp_path)
    assert result.returncode == 1
    assert message in result.stdout
