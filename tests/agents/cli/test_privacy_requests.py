"""`mnemolog privacy find`, `export` and `erase`."""

import re

import pytest

from mnemolog.cli import app


@pytest.mark.parametrize("command", app.GROUPS["privacy"].commands)
def test_each_command_of_the_group_has_an_example(cli, command):
    assert re.search(
        rf"Examples?:\n(    .*\n)*    mnemolog privacy {command}\b", cli("privacy", command, "-h").out
    )


def test_common_options_may_come_before_the_group(cli, store, observe):
    hers = observe("Marta Kowalska called.", "--scope", "a")
    observe("Marta Kowalska wrote.", "--scope", "b")
    found = cli("--scope", "a", "--json", "privacy", "find", store, "Marta Kowalska").json
    assert [one["id"] for one in found["certain"] if one["kind"] == "episode"] == [hers]
