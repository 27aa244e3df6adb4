"""The files in deploy/, as far as they can be run without containers."""

import json
import os
import re
import runpy
import sys
from pathlib import Path

import pytest
import yaml

DEPLOY = Path(__file__).parents[3] / "deploy"


@pytest.mark.parametrize("server", ["minio", "seaweed"])
def test_the_job_runs_on_ray(server, bucket, request, tmp_path, monkeypatch, capsys):
    options = request.getfixturevalue(server).options
    url = bucket if server == "minio" else "s3://mnemolog/example"
    # The keys go in the options, since a Ray that is running already has not got this environment.
    lines = [f"storage_options.{name} = {json.dumps(value)}" for name, value in options.items()]
    config = tmp_path / "mnemolog.toml"
    config.write_text("\n".join(['encoder = "lexical"', "partitions = 2", "partition_actors = 1", *lines]))
    monkeypatch.setenv("MNEMOLOG_CONFIG", str(config))
    monkeypatch.setattr(sys, "argv", ["job.py", url, "--agents", "3"])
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


def closed(schema):
    """Kubernetes drops or refuses a field that a schema does not name, where JSON Schema lets it pass."""
    if isinstance(schema, dict):
        if schema.get("type") == "object" and "properties" in schema:
            schema.setdefault("additionalProperties", False)
        for part in schema.values():
            closed(part)
    return schema


@pytest.mark.skipif("KUBERAY_CRD" not in os.environ, reason="KUBERAY_CRD must name ray.io_rayclusters.yaml")
def test_the_cluster_fits_kuberays_schema():
    import jsonschema

    definition = yaml.safe_load(Path(os.environ["KUBERAY_CRD"]).read_text())["spec"]
    cluster, _ = yaml.safe_load_all((DEPLOY / "raycluster.yaml").read_text())
    versions = {f"{definition['group']}/{version['name']}": version for version in definition["versions"]}
    validator = jsonschema.Draft4Validator(
        closed(versions[cluster["apiVersion"]]["schema"]["openAPIV3Schema"])
    )
    assert cluster["kind"] == definition["names"]["kind"]
    validator.validate(cluster)
    cluster["spec"]["workerGroupSpecs"][0]["template"]["spec"]["containers"][0]["imagePolicy"] = "Never"
    assert not validator.is_valid(cluster)
