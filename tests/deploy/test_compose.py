import tomllib
from pathlib import Path

import pytest

from flawline.config import load_config
from tests.deploy.stack import compose, project
from tests.needs import ROOT


@pytest.fixture(params=[(), ("gpu",), ("devices",), ("devices", "gpu")], ids=lambda names: "+".join(names) or "plain")
def services(request, tmp_path):
    (tmp_path / "gentl").mkdir()
    return project(*request.param, LINE_DIR=str(tmp_path), GENTL_DIR=str(tmp_path / "gentl"))["services"]


def test_all_that_is_mounted_or_built_exists(services):
    for service in services.values():
        for mount in service["volumes"]:
            assert mount["type"] == "volume" or Path(mount["source"]).exists()
        for device in service.get("devices", ()):
            assert Path(device["source"]).exists()
        if build := service.get("build"):
            assert Path(build["context"], build["dockerfile"]).is_file()


def test_services_are_closed_unprivileged_and_watched(services):
    assert services.keys() == {"secrets", "line", "prometheus", "alertmanager", "grafana"}
    for name, service in services.items():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        assert int(service["user"].partition(":")[0]) != 0
        assert (service["read_only"], service["cap_drop"]) == (True, ["ALL"])
        assert name == "secrets" or (service["healthcheck"] and service["restart"] == "unless-stopped")
        assert not [key for key in service.get("environment", ()) if key.endswith(("PASSWORD", "SECRET_KEY"))]


def test_the_published_ports_are_the_simulated_lines():
    config, whole = load_config(ROOT / "deploy/compose/line.toml"), project()
    published = {f"0.0.0.0:{port['target']}" for port in whole["services"]["line"]["ports"]}
    assert published == {config.http.listen, config.plc.listen}
    assert [str(network) for network in config.plc.allow] == [
        whole["networks"]["default"]["ipam"]["config"][0]["subnet"]
    ]


def test_real_devices_replace_the_simulated_line(tmp_path):
    line = project("devices", LINE_DIR=str(tmp_path), GENTL_DIR="/opt/sdk/cti", SDK_DIR="/opt/sdk")["services"]["line"]
    sources = {mount["target"]: mount["source"] for mount in line["volumes"]}
    assert (sources["/line"], sources["/opt/sdk"]) == (str(tmp_path), "/opt/sdk")
    assert line["environment"] == {"GENICAM_GENTL64_PATH": "/opt/sdk/cti"}
    assert (line["command"], line["network_mode"]) == (["flawline", "run", "line.toml"], "host")
    assert "ports" not in line


def test_real_devices_without_a_folder_are_refused():
    assert "name the folder of line.toml" in compose("devices", LINE_DIR="", GENTL_DIR="/opt/sdk").stderr


def test_the_image_is_built_from_the_packages_and_nothing_else():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    patterns = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    needed = {"pyproject.toml", "uv.lock", settings["project"]["readme"]}
    needed |= {*settings["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]}
    assert patterns[0] == "*"
    assert {pattern[1:] for pattern in patterns if pattern.startswith("!")} == needed
