"""The shipped recipes: their commands and settings, against the daemon and against each other."""

import re
import shutil
import ssl
import subprocess
import sys

import pytest
import tomllib
import yaml

import sparsefeed
from support.daemon import PROGRAM, REPOSITORY, run, token_in
from support.games import GAMES
from support.proxy import Proxy
from support.web import get

DOCKER = REPOSITORY / "docker"
KUBERNETES = DOCKER / "kubernetes"
DOCKERFILE = (DOCKER / "Dockerfile").read_text()
DEPLOY = (REPOSITORY / "docs/deploy.md").read_text()
UNIT = (REPOSITORY / "packaging/sparsefeed.service").read_text()


def load(path):
    return yaml.safe_load(path.read_text())


def commands_under(heading):
    return DEPLOY.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


class Machine:
    """A folder that stands for a host's or a container's files, so that it has only its mounts."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder

    def path(self, absolute):
        return self.folder / absolute.lstrip("/")

    def mount(self, absolute, source):
        self.path(absolute).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, self.path(absolute))

    def write(self, absolute, contents):
        self.path(absolute).parent.mkdir(parents=True, exist_ok=True)
        self.path(absolute).write_bytes(contents)

    def write_settings(self, absolute, text):
        self.write(absolute, text.replace('"/', f'"{self.folder}/').encode())

    def add_token(self, recipe):
        """Runs the recipe's own command, and returns the file that it makes."""
        (command,) = re.findall(r"(?m)^(?:#   )?sparsefeed (token add .* > \S+)", recipe)
        file = self.path(command.split()[-1])
        file.parent.mkdir(parents=True, exist_ok=True)
        command = f"'{PROGRAM}' " + command.replace(" /", f" {self.folder}/")
        subprocess.run(command, shell=True, cwd=self.folder, check=True)
        return file

    def env(self, variables):
        return {
            name: str(self.path(value)) if value.startswith("/") else value
            for name, value in variables.items()
        }


def image(folder):
    container = Machine(folder)
    variables = dict(re.findall(r"(?m)^ENV ((?:SPARSEFEED|XDG)_\w+)=(.*)", DOCKERFILE))
    container.write_settings(
        variables["SPARSEFEED_CONFIG"], (DOCKER / "sparsefeed.toml").read_text()
    )
    container.write("/data/games.binpack", GAMES)
    return container, container.env(variables)


def settings_of(env):
    checked = run("config", env=env)
    assert checked.returncode == 0, checked.stderr
    return tomllib.loads(checked.stdout)


def ports_of(env):
    settings = settings_of(env)
    return [int(settings[key].removeprefix("0.0.0.0:")) for key in ("listen", "http_listen")]


@pytest.fixture
def serve_safely(start_daemon):
    """Starts a server that its variables would put on the network, and eavesdrops on both ports."""

    def serve(env, token_file):
        assert ports_of(env) == [7411, 7412]
        (root,) = settings_of(env)["roots"]
        daemon = start_daemon(root, env=env, http_listen="127.0.0.1:0", shared_memory=0)
        http, token = daemon.url.removeprefix("https://"), token_in(token_file)
        assert run("probe", http).returncode == 0
        with Proxy(daemon.address, record=True) as relay, Proxy(http, record=True) as web_relay:
            with sparsefeed.connect(relay.address, token_file=token_file) as client:
                fens = next(client.fens("games.binpack", batch_size=100)).fens
            context = ssl.create_default_context(cafile=token_file)
            url = f"https://{web_relay.address}/metrics"
            assert get(url, context=context)[0] == 401
            status, metrics = get(url, {"Authorization": f"Bearer {token}"}, context=context)
        assert (len(fens), status, "sparsefeed_workers" in metrics) == (100, 200, True)
        seen = relay.seen + web_relay.seen
        assert len(seen) > len("".join(fens)) + len(metrics)
        for private in (token, "games.binpack", fens[0], "sparsefeed_workers"):
            assert private.encode() not in seen
        return daemon

    return serve


def test_the_systemd_recipe(tmp_path, serve_safely):
    host, recipe = Machine(tmp_path), commands_under("systemd")
    token_file = host.add_token(recipe)
    host.write_settings(*re.search(r"(?s)cat > (\S+) <<END\n(.*?)END", recipe).groups())
    host.write("/data/games.binpack", GAMES)
    env = host.env(dict(re.findall(r"(?m)^Environment=(\w+)=(.*)", UNIT)))
    (cache,) = re.findall(r"(?m)^CacheDirectory=(.*)", UNIT)
    assert settings_of(env)["cache_dir"] == str(host.path(f"/var/cache/{cache}"))
    serve_safely(env, token_file)


def test_systemd_signals_the_server_before_a_check_can_fail():
    assert re.findall(r"(?m)^ExecReload=(.*)", UNIT) == [
        "/bin/sh -c 'kill -HUP $MAINPID'",
        "sparsefeed config",
    ]


def test_the_clusters_settings(tmp_path, serve_safely):
    host, text = Machine(tmp_path), (REPOSITORY / "config/cluster.toml").read_text()
    host.write_settings("/cluster.toml", text)
    host.write("/data/games.binpack", GAMES)
    serve_safely(host.env({"SPARSEFEED_CONFIG": "/cluster.toml"}), host.add_token(text))


def test_the_commands_on_the_security_page(tmp_path, serve_safely):
    host = Machine(tmp_path)
    recipe = (REPOSITORY / "docs/security.md").read_text().split("```")[1]
    root, listen, tokens = re.search(
        r"serve --root (\S+) --listen (\S+) --client-tokens-file (\S+)\n", recipe
    ).groups()
    host.write(f"{root}/games.binpack", GAMES)
    settings = {"ROOTS": root, "LISTEN": listen, "CLIENT_TOKENS_FILE": f"/{tokens}"}
    env = host.env({f"SPARSEFEED_{name}": value for name, value in settings.items()})
    serve_safely(env, host.add_token(recipe))


def test_the_image_is_shut_until_it_is_run_with_secrets(tmp_path, serve_safely):
    host, recipe = Machine(tmp_path / "host"), commands_under("The image")
    container, env = image(tmp_path / "server")
    assert "--insecure" in run("config", env=env).stderr
    token_file = host.add_token(recipe)
    source, target = re.search(r'-v "\$PWD(\S+?):(\S+?):ro"', recipe).groups()
    container.mount(target, host.path(source))
    serve_safely(env | container.env(dict(re.findall(r" -e (\w+)=(\S+)", recipe))), token_file)


def test_the_compose_file_gives_its_trainer_a_server(tmp_path, serve_safely):
    compose = load(DOCKER / "compose.yaml")
    server, trainer = compose["services"]["server"], compose["services"]["trainer"]
    host, client = Machine(tmp_path / "host"), Machine(tmp_path / "trainer")
    host.add_token((DOCKER / "compose.yaml").read_text())
    container, env = image(tmp_path / "server")
    data, secrets, cache = server["volumes"]
    assert data["target"] == "/data"
    assert f"\nVOLUME {cache['target']}\n" in DOCKERFILE
    container.mount(secrets["target"], host.path("docker") / secrets["source"])
    (secret,) = trainer["secrets"]
    client.mount(f"/run/secrets/{secret}", host.path("docker") / compose["secrets"][secret]["file"])

    env |= container.env(server["environment"])
    assert settings_of(env)["cache_dir"] == str(container.path(cache["target"]))
    grpc, http = ports_of(env)
    assert ports_of(env | {"SPARSEFEED_LISTEN": "0.0.0.0:9000"}) == [9000, http]
    assert f"\nEXPOSE {grpc} {http}\n" in DOCKERFILE
    assert server["ports"] == [f"127.0.0.1:{port}:{port}" for port in (grpc, http)]
    assert trainer["environment"]["SPARSEFEED_ADDRESS"] == f"server:{grpc}"

    daemon = serve_safely(env, client.path(trainer["environment"]["SPARSEFEED_TOKEN_FILE"]))
    command = [sys.executable, REPOSITORY / "examples/nnue.py", *trainer["command"], "--steps=20"]
    env = client.env(trainer["environment"] | {"SPARSEFEED_ADDRESS": daemon.address})
    env["PYTHONPATH"] = str(REPOSITORY / "client/python")
    assert "step 20: loss" in subprocess.check_output(command, env=env, text=True)


def mount_secrets(pod, container, host):
    """As the recipe's `kubectl create secret` commands make them."""
    made = re.findall(r"create secret generic (\S+) --from-file=(?:(\w+)=)?(\S+)", DEPLOY)
    secrets = {name: (key, source) for name, key, source in made}
    mounts = {mount["name"]: mount["mountPath"] for mount in pod["containers"][0]["volumeMounts"]}
    for volume in pod["volumes"]:
        if "secret" in volume:
            key, source = secrets[volume["secret"]["secretName"]]
            container.mount(f"{mounts[volume['name']]}/{key}", host.path(source))
    return mounts


def test_a_pod_passes_its_probes_and_a_trainer_has_only_its_token(tmp_path, serve_safely):
    host, client = Machine(tmp_path / "host"), Machine(tmp_path / "trainer")
    host.add_token(commands_under("Kubernetes"))
    pod = load(KUBERNETES / "deployment.yaml")["spec"]["template"]["spec"]
    (server,) = pod["containers"]
    container, env = image(tmp_path / "server")
    mounts = mount_secrets(pod, container, host)
    assert mounts["data"] == "/data"
    (generated,) = load(KUBERNETES / "kustomization.yaml")["configMapGenerator"]
    for name in generated["files"]:
        container.write_settings(f"{mounts['config']}/{name}", (KUBERNETES / name).read_text())

    settings = settings_of(env)
    (cache,) = (volume["emptyDir"] for volume in pod["volumes"] if volume["name"] == "cache")
    assert settings["cache_dir"] == str(container.path(mounts["cache"]))
    assert int(settings["cache_size"][:-3]) < 1024 * int(cache["sizeLimit"].removesuffix("Gi"))

    job = load(KUBERNETES / "trainer-job.yaml")["spec"]["template"]["spec"]
    mount_secrets(job, client, host)
    variables = {entry["name"]: entry["value"] for entry in job["containers"][0]["env"]}
    token_file = client.path(variables["SPARSEFEED_TOKEN_FILE"])
    assert [path for path in client.folder.rglob("*") if path.is_file()] == [token_file]
    assert token_file.read_text() == host.path("trainer.token").read_text()

    ports = dict(zip(("grpc", "http"), ports_of(env), strict=True))
    service = load(KUBERNETES / "service.yaml")["spec"]
    assert {port["name"]: port["containerPort"] for port in server["ports"]} == ports
    assert {port["name"]: port["port"] for port in service["ports"]} == ports

    daemon = serve_safely(env, token_file)
    for probe in (server["readinessProbe"]["httpGet"], server["livenessProbe"]["httpGet"]):
        assert (probe["port"], probe.get("scheme")) == ("http", None)
        assert get(daemon.url.replace("https", "http") + probe["path"])[0] == 200


def test_the_network_policy_opens_each_port_of_the_servers_and_nothing_outwards():
    pod = load(KUBERNETES / "deployment.yaml")["spec"]["template"]
    policy = load(KUBERNETES / "network-policy.yaml")["spec"]
    assert "network-policy.yaml" in load(KUBERNETES / "kustomization.yaml")["resources"]
    assert policy["podSelector"]["matchLabels"] == pod["metadata"]["labels"]
    opened = {port["port"]: rule["from"] for rule in policy["ingress"] for port in rule["ports"]}
    assert opened.keys() == {port["name"] for port in pod["spec"]["containers"][0]["ports"]}
    assert {"podSelector": {}} in opened["grpc"]
    assert {"podSelector": {}} not in opened["http"]
    assert (policy["policyTypes"], policy.get("egress")) == (["Ingress", "Egress"], None)


def test_the_manifests_select_the_pods_and_name_this_version():
    labels = load(KUBERNETES / "deployment.yaml")["spec"]["template"]["metadata"]["labels"]
    assert load(KUBERNETES / "service.yaml")["spec"]["selector"] == labels
    assert load(KUBERNETES / "disruption-budget.yaml")["spec"]["selector"]["matchLabels"] == labels
    (image,) = load(KUBERNETES / "kustomization.yaml")["images"]
    assert image["newTag"] == sparsefeed.__version__
