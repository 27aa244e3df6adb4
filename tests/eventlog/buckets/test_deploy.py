"""The files in deploy/, as far as they can be run without containers."""

import json
import re
import runpy
import sys
from pathlib import Path

DEPLOY = Path(__file__).parents[3] / "deploy"


def test_the_job_runs_on_ray(minio, bucket, tmp_path, monkeypatch, capsys):
    # The keys go in the options, since a Ray that is running already has not got this environment.
    lines = [f"storage_options.{name} = {json.dumps(value)}" for name, value in minio.options.items()]
    config = tmp_path / "mnemolog.toml"
    config.write_text("\n".join(['encoder = "lexical"', "partitions = 2", "partition_actors = 1", *lines]))
    monkeypatch.setenv("MNEMOLOG_CONFIG", str(config))
    monkeypatch.setattr(sys, "argv", ["job.py", bucket, "--agents", "3"])
    runpy.run_path(str(DEPLOY / "job.py"), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [
        "3 of 3 agents recall the word",
        "0 of 3 recall it after the purge",
        "The certificate finds the content gone: True",
    ]


def test_the_image_and_the_cluster_name_one_version():
    in_image = re.findall(r"ARG RAY_VERSION=(\S+)", (DEPLOY / "Dockerfile").read_text())
    in_cluster = re.findall(r'rayVersion: "(.+)"', (DEPLOY / "raycluster.yaml").read_text())
    assert len(in_image) == 1
    assert in_image == in_cluster
