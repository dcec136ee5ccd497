"""The image's, Compose's and Kubernetes' settings, against the daemon and against each other."""

import re
import subprocess
import sys

import tomllib
import yaml

import sparsefeed
from support.daemon import REPOSITORY, run
from support.games import GAMES
from support.web import get

DOCKER = REPOSITORY / "docker"
KUBERNETES = DOCKER / "kubernetes"
DOCKERFILE = (DOCKER / "Dockerfile").read_text()
TOKEN = "0123456789abcdef" * 4


def load(path):
    return yaml.safe_load(path.read_text())


class Container:
    """A folder that stands for a container's files, so that a path which no mount has is absent."""

    def __init__(self, folder):
        self._folder = folder

    def path(self, absolute):
        return self._folder / absolute.lstrip("/")

    def mount(self, absolute, contents):
        self.path(absolute).parent.mkdir(parents=True, exist_ok=True)
        self.path(absolute).write_bytes(contents)

    def mount_settings(self, absolute, source):
        self.mount(absolute, source.read_text().replace('"/', f'"{self._folder}/').encode())

    def env(self, variables):
        image = dict(re.findall(r"(?m)^ENV (SPARSEFEED_\w+)=(.*)", DOCKERFILE))
        return {
            name: str(self.path(value)) if value.startswith("/") else value
            for name, value in (image | variables).items()
        }


def ports_of(env):
    checked = run("config", env=env)
    assert checked.returncode == 0, checked.stderr
    settings = tomllib.loads(checked.stdout)
    return [int(settings[key].removeprefix("0.0.0.0:")) for key in ("listen", "http_listen")]


def start_on_loopback(start_daemon, env):
    (root,) = tomllib.loads(run("config", env=env).stdout)["roots"]
    return start_daemon(root, env=env, http_listen="127.0.0.1:0")


def test_the_compose_file_gives_its_trainer_a_server(tmp_path, start_daemon):
    services = load(DOCKER / "compose.yaml")["services"]
    server, trainer = services["server"], services["trainer"]
    container = Container(tmp_path)
    container.mount_settings("/etc/sparsefeed/sparsefeed.toml", DOCKER / "sparsefeed.toml")
    container.mount(server["volumes"][0]["target"] + "/games.binpack", GAMES)
    assert "--insecure" in run("config", env=container.env({})).stderr, "the image is shut at first"

    (secret,) = set(server["secrets"]) & set(trainer["secrets"])
    container.mount(f"/run/secrets/{secret}", TOKEN.encode())
    env = container.env(server["environment"])
    grpc, http = ports_of(env)
    assert ports_of(env | {"SPARSEFEED_LISTEN": "0.0.0.0:9000"}) == [9000, http]
    assert f"\nEXPOSE {grpc} {http}\n" in DOCKERFILE
    assert server["ports"] == [f"127.0.0.1:{port}:{port}" for port in (grpc, http)]
    assert trainer["environment"]["SPARSEFEED_ADDRESS"] == f"server:{grpc}"

    daemon = start_on_loopback(start_daemon, env)
    command = [sys.executable, REPOSITORY / "examples/nnue.py", *trainer["command"], "--steps=20"]
    env = container.env(trainer["environment"] | {"SPARSEFEED_ADDRESS": daemon.address})
    assert "step 20: loss" in subprocess.check_output(command, env=env, text=True)


def test_a_pod_passes_its_probes_and_serves_with_its_secret(tmp_path, start_daemon):
    (generated,) = load(KUBERNETES / "kustomization.yaml")["configMapGenerator"]
    pod = load(KUBERNETES / "deployment.yaml")["spec"]["template"]["spec"]
    (server,) = pod["containers"]
    mounts = {mount["name"]: mount["mountPath"] for mount in server["volumeMounts"]}
    container = Container(tmp_path)
    container.mount(mounts["data"] + "/games.binpack", GAMES)
    container.mount(mounts["token"] + "/token", TOKEN.encode())
    for name in generated["files"]:
        container.mount_settings(f"{mounts['config']}/{name}", KUBERNETES / name)

    ports = dict(zip(("grpc", "http"), ports_of(container.env({})), strict=True))
    service = load(KUBERNETES / "service.yaml")["spec"]
    assert {port["name"]: port["containerPort"] for port in server["ports"]} == ports
    assert {port["name"]: port["port"] for port in service["ports"]} == ports

    daemon = start_on_loopback(start_daemon, container.env({}))
    for probe in (server["readinessProbe"]["httpGet"], server["livenessProbe"]["httpGet"]):
        assert probe["port"] == "http"
        assert get(daemon.url + probe["path"])[0] == 200
    assert get(daemon.url + "/metrics")[0] == 401
    with sparsefeed.connect(daemon.address, token=TOKEN) as client:
        assert len(next(client.positions("*.binpack", features="HalfKP", batch_size=100))) == 100


def test_the_manifests_select_the_pods_and_name_this_version():
    labels = load(KUBERNETES / "deployment.yaml")["spec"]["template"]["metadata"]["labels"]
    assert load(KUBERNETES / "service.yaml")["spec"]["selector"] == labels
    assert load(KUBERNETES / "disruption-budget.yaml")["spec"]["selector"]["matchLabels"] == labels
    (image,) = load(KUBERNETES / "kustomization.yaml")["images"]
    assert image["newTag"] == sparsefeed.__version__
