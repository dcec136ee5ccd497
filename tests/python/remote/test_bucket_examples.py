"""The examples of a bucket for Compose and Kubernetes, against a real one."""

import pytest
import yaml

from support.daemon import REPOSITORY
from support.games import GAMES
from support.remote_files import batches

DOCKER = REPOSITORY / "docker"
SECRETS = "/run/secrets/sparsefeed"


def load(name):
    return yaml.safe_load((DOCKER / name).read_text().replace("!override", ""))


def compose_variables():
    server = load("compose.bucket.yaml")["services"]["server"]
    kept = [volume["target"] for volume in load("compose.yaml")["services"]["server"]["volumes"]]
    assert ["/data", *(volume.split(":")[1] for volume in server["volumes"])] == kept
    assert SECRETS in kept
    return server["environment"]


def kubernetes_variables():
    base, patch = (
        load(f"{folder}/deployment.yaml")["spec"]["template"]["spec"]["containers"][0]
        for folder in ("kubernetes", "kubernetes-bucket")
    )
    assert patch["name"] == base["name"]
    assert SECRETS in [mount["mountPath"] for mount in base["volumeMounts"]]
    (rule,) = load("kubernetes-bucket/network-policy.yaml")["spec"]["egress"]
    assert {port["port"] for port in rule["ports"]} == {53, 443}
    return {variable["name"]: variable["value"] for variable in patch["env"]}


@pytest.mark.parametrize("variables", [compose_variables, kubernetes_variables])
def test_the_example_serves_a_bucket(publish, serve, tmp_path, variables):
    bucket = publish("s3", {"a.binpack": GAMES})
    (tmp_path / "aws").write_text(
        f"[default]\naws_access_key_id = {bucket.minio.KEY_ID}\n"
        f"aws_secret_access_key = {bucket.minio.SECRET}\n"
    )
    env = {
        name: value.replace(SECRETS, str(tmp_path)).replace("s3://my-bucket/games", bucket.root)
        for name, value in variables().items()
    }
    bucket.env = {"AWS_ENDPOINT_URL": bucket.url}
    daemon = serve(bucket, env, root=env["SPARSEFEED_ROOTS"])
    assert batches(daemon.client, f"{bucket.root}/*.binpack")
