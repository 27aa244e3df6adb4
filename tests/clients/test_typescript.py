"""The TypeScript client, compiled, against the real server."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "clients" / "typescript"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A copy of the package, with its tests and the manual's examples compiled."""
    if not shutil.which("node"):
        pytest.skip("needs Node.js 20 or later")
    if not (PACKAGE / "node_modules" / ".bin" / "tsc").exists():
        pytest.skip("needs the TypeScript compiler: run `npm ci` in clients/typescript")
    folder = tmp_path_factory.mktemp("typescript") / "package"
    shutil.copytree(PACKAGE, folder, ignore=shutil.ignore_patterns("node_modules", "dist", "build"))
    (folder / "node_modules").symlink_to(PACKAGE / "node_modules")
    page = (ROOT / "docs" / "guides" / "clients.md").read_text()
    examples = re.findall(r"^```ts\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    assert examples
    (folder / "test" / "manual.ts").write_text("\n".join(examples))
    for project in ".", "test":
        run(folder, folder / "node_modules" / ".bin" / "tsc", "--project", project)
    return folder


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_its_own_tests_pass(built, server_variables):
    report = run(built, "node", "--test", "--test-reporter=tap", "build/client.test.js")
    declared = (PACKAGE / "test" / "client.test.ts").read_text().count("\ntest(")
    assert f"\n# pass {declared}\n" in report


def test_the_manuals_examples_run(built, server_variables):
    assert "Porto" in run(built, "node", "build/manual.js")


def test_the_lock_file_names_no_registry():
    text = (PACKAGE / "package-lock.json").read_text()
    assert "node_modules/typescript" in json.loads(text)["packages"]
    assert "://" not in text
