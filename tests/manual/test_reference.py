"""The manual's tables agree with the code, and its links lead somewhere."""

import re
from typing import get_args

import pytest
import typer
from support import ROOT

from kquant.batch.outcome import Cause
from kquant.cli.parser import build

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = (ROOT / "docs/commands.md").read_text("utf-8")


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_each_option_names_the_commands_that_have_it():
    commands = typer.main.get_command(build()).commands
    actual = {}
    for name, command in commands.items():
        for flag in (flag for each in command.params for flag in each.opts if flag[0] == "-"):
            actual.setdefault(flag, set()).add(name)
    documented = {}
    for flags, cell in re.findall(r"(?m)^\| (`-.*?) \| (.*?) \|", REFERENCE):
        named = set(re.findall(r"[\w-]+", cell))
        for flag in re.findall(r"`(-[\w-]+)", flags):
            documented[flag] = set(commands) - named if "all" in named else named
    assert documented == actual


def test_the_table_of_causes_is_complete():
    section = REFERENCE.split("### Causes")[1].split("\n#")[0]
    heading, *causes = re.findall(r"(?m)^\| `(.*?)` \|", section)
    assert heading == "cause"
    assert sorted(causes) == sorted(get_args(Cause))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
