"""config/prometheus, with Prometheus's own tool and the real daemon's metrics."""

import re
import shutil
import ssl

import pytest
import yaml

import sparsefeed
from support.daemon import REPOSITORY, add_token
from support.games import CHUNKS, GAMES
from support.web import get, promtool, samples_in

FOLDER = REPOSITORY / "config/prometheus"
RULES = yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"][0]["rules"]


@pytest.fixture
def scraped(start_daemon, tmp_path):
    """A daemon, its client's token file, and a scrape as prometheus.yml describes it."""
    token_file = add_token("alice", tmp_path / "secrets")
    add_token("prometheus", tmp_path / "secrets", "--metrics")
    shutil.copy(tmp_path / "secrets/server.crt", tmp_path)
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    promtool("check", "config", tmp_path / "prometheus.yml")
    (job,) = yaml.safe_load((FOLDER / "prometheus.yml").read_text())["scrape_configs"]
    token = (tmp_path / job["authorization"]["credentials_file"]).read_text().strip()
    context = ssl.create_default_context(cafile=tmp_path / job["tls_config"]["ca_file"])
    daemon = start_daemon(
        client_tokens_file=tmp_path / "secrets/client-tokens", http_listen="127.0.0.1:0"
    )

    def scrape():
        status, text = get(
            daemon.url + "/metrics", {"Authorization": f"Bearer {token}"}, context=context
        )
        assert status == 200
        return text

    return daemon, token_file, scrape


def require_firing(alerts, before, after, folder):
    """After 20 minutes of the first samples and 5 of the second, just these alerts are raised."""
    series = [
        {"series": f"sparsefeed_{name}", "values": f"{before.get(name, '_')}x20 {value}x20"}
        for name, value in after.items()
    ]
    expression = "count by (alertname) (ALERTS)"
    samples = [{"labels": f'{{alertname="Sparsefeed{name}"}}', "value": 1} for name in alerts]
    checks = [
        {"expr": expression, "eval_time": "19m", "exp_samples": []},
        {"expr": expression, "eval_time": "25m", "exp_samples": samples},
    ]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
    (folder / "test.yml").write_text(yaml.dump({"rule_files": ["alerts.yml"], "tests": [test]}))
    promtool("test", "rules", folder / "test.yml")


def test_the_very_first_failure_raises_its_alert(scraped, tmp_path):
    daemon, token_file, scrape = scraped
    before = samples_in(scrape())
    (cut := tmp_path / "cut.binpack").write_bytes(GAMES + CHUNKS[0][:-1])
    with pytest.raises(sparsefeed.ForbiddenError):
        sparsefeed.connect(daemon.address, token="wrong", tls_ca_file=tmp_path / "server.crt")
    client = sparsefeed.connect(daemon.address, token_file=token_file)
    with client, pytest.raises(sparsefeed.DamageError):
        list(client.fens(cut, cyclic=False, on_damage="error"))
    after = {name: value for name, value in samples_in(scrape()).items() if "stream_" not in name}
    require_firing(["ServerFault", "CallRefused", "DamagedFile"], before, after, tmp_path)


def test_the_other_rules_fire_on_metrics_that_the_server_has(scraped, tmp_path):
    daemon, token_file, scrape = scraped
    (tmp_path / "a.binpack").write_bytes(GAMES)
    with sparsefeed.connect(daemon.address, token_file=token_file) as client:
        stream = client.fens(tmp_path / "a.binpack")
        healthy = samples_in(scrape())
        stream.close()
    names = {name.partition("{")[0] for name in healthy}
    assert {
        name for rule in RULES for name in re.findall(r"sparsefeed_(\w+)", rule["expr"])
    } <= names

    (waits,) = (name for name in healthy if name.startswith("stream_trainer_waits"))
    healthy[waits] = 0
    ill = healthy | {
        waits: 1,
        "ready": 0,
        "workers_stalled": 1,
        "memory_reserved_bytes": healthy["memory_budget_bytes"],
        "last_reload_failed": 1,
        "certificate_expiry_timestamp_seconds": 86400,
    }
    alerts = ["Down", "FilesystemHangs", "TrainerWaits", "MemoryReserved", "ReloadFailed"]
    require_firing([*alerts, "CertificateExpires"], healthy, ill, tmp_path)
