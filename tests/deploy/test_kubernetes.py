import shutil
import subprocess

import kubernetes_validate
import pytest
import yaml

from tests.deploy.stack import DOCKERFILE
from tests.needs import FLAWLINE, ROOT, free_port
from tests.service.running import RunningLine

OBJECTS = {o["kind"]: o for o in yaml.safe_load_all((ROOT / "deploy/kubernetes/workers.yaml").read_text())}
POD = OBJECTS["Deployment"]["spec"]["template"]
(CONTAINER,) = POD["spec"]["containers"]


@pytest.mark.parametrize("kind", OBJECTS)
def test_an_object_meets_its_schema_and_selects_the_workers(kind):
    kubernetes_validate.validate(OBJECTS[kind], kubernetes_validate.latest_version(), strict=True)
    spec = OBJECTS[kind]["spec"]
    assert (spec.get("selector") or spec["podSelector"])["matchLabels"] == POD["metadata"]["labels"]


def test_the_pod_fits_the_image():
    context, mounts = POD["spec"]["securityContext"], CONTAINER["volumeMounts"]
    assert f"USER {context['runAsUser']}:{context['fsGroup']}" in DOCKERFILE
    assert any(f"HOME={mount['mountPath']}\n" in DOCKERFILE for mount in mounts)
    assert {mount["name"] for mount in mounts} == {volume["name"] for volume in POD["spec"]["volumes"]}


def test_the_containers_command_judges_for_a_line_that_has_no_worker_of_its_own(tmp_path):
    address, secret = f"127.0.0.1:{free_port()}", tmp_path / "secret"
    line = RunningLine(
        tmp_path, {"length_m": 1}, inspection={"workers": 0}, network={"workers": address, "keys": "keys"}
    )
    assert line.command("keys", "keys").returncode == 0
    secret.mkdir()
    for name in ("line.key", "client.key_secret"):
        shutil.copy(tmp_path / "keys" / name, secret)
    (mount,) = (mount["mountPath"] for mount in CONTAINER["volumeMounts"] if mount["name"] == "keys")
    native = {"flawline": FLAWLINE, f"$({CONTAINER['env'][0]['name']})": address, mount: str(secret)}
    worker = subprocess.Popen([native.get(word, word) for word in CONTAINER["command"]])
    try:
        defects, summary = line.run()
        worker.terminate()
        assert worker.wait(60) == 0
    finally:
        worker.kill()
        worker.wait()
    assert defects
    assert summary["lines_inspected"] == summary["lines"] == 5000
