"""Runs the `sh` and `python` examples of the README and docs/, each page in its own folder.

An `output` block right after an example quotes all that the example prints.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, SAMPLES

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```output\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


def examples(page):
    return EXAMPLE.findall(page.read_text("utf-8"))


def words(output):
    """Leaves out the figures and the stars that rank them, because times and rounding differ between machines."""
    return re.findall(r"[^\W\d]+", output)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run_and_print_what_is_quoted(page):
    Path("sample_graphs").symlink_to(SAMPLES)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code, quoted in examples(page):
        command = [*RUNNERS[language], code]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment)
        assert done.returncode == 0, code + done.stdout
        if quoted:
            assert words(done.stdout) == words(quoted), code + done.stdout


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md"], ids=lambda page: page.name
)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
