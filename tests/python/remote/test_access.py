"""Roots keep clients in, and credentials go only where they belong."""

import base64
import json
import os
from contextlib import closing

import pytest
import tomllib

import sparsefeed
from support.certificates import Authority
from support.daemon import run
from support.games import GAMES
from support.remote_files import batches, fetched
from support.services import Answer, Web
from support.web import get

FILES = {"a.binpack": GAMES}
NO_KEYS = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
CLIMBS = [
    "/../x",
    "/./../x",
    "/sub/../../x",
    "/%2e%2e/x",
    "/%2E./x",
    "/%252e%252e/x",
    "/..%2fx",
    "/..\\x",
    "/..%5cx",
    "/..;/x",
    "/.. /x",
    "/..%00/x",
    "//../x",
    "/x\r\nHost: other",
    "-private/x",
    "*/x",
    "%2f../x",
]


def refuses_all(service, client, urls):
    for url in urls:
        for ask in (lambda name: batches(client, name), client.load_nag):
            with pytest.raises((sparsefeed.ForbiddenError, sparsefeed.InvalidArgumentError)):
                ask(url)
    assert service.requests == []


@pytest.mark.parametrize("kind", ["s3", "hub", "web"])
def test_no_spelling_climbs_out_of_a_root(publish, serve, kind):
    service = publish(kind, FILES)
    root = f"{service.root}/sub"
    outside = [f"{service.root}/{name}" for name in ("a.binpack", "*", "**", "su?/x", "")]
    refuses_all(service, serve(service, root=root).client, [root + end for end in CLIMBS] + outside)


def test_no_other_host_scheme_or_query_is_asked(publish, serve, tmp_path):
    web, other = publish("web", FILES), publish("web", FILES)
    host, other_host = (site.url.removeprefix("http://") for site in (web, other))
    (tmp_path / "a.binpack").write_bytes(GAMES)
    client = serve(web).client
    urls = [
        f"{other.root}/a.binpack",
        f"http://{host}@{other_host}/data/a.binpack",
        f"http://{other_host}#@{host}/data/a.binpack",
        f"http://{other_host}\\@{host}/data/a.binpack",
        f"http://{other_host}?{host}/data/a.binpack",
        f"https://{host}/data/a.binpack",
        f"{web.root}/a.binpack?to={other.root}",
        f"file://{tmp_path}/a.binpack",
        f"ftp://{host}/data/a.binpack",
        "s3://data/a.binpack",
        "hf://datasets/team/data/a.binpack",
    ]
    refuses_all(web, client, urls)
    assert other.requests == []
    with pytest.raises(sparsefeed.NotFoundError, match="spell the file's URL out"):
        batches(client, "a.binpack")
    assert batches(client, f"HTTP://{host}/%64ata/a.binpack#part")


def test_a_root_with_a_revision_holds_only_that(publish, serve):
    hub = publish("hub", FILES)
    hub.branches["v1"] = hub.branches["main"]
    client = serve(hub, root=f"{hub.root}@v1").client
    ends = ["/a.binpack", "@main/a.binpack", "@v1%2F..%2Fmain/a.binpack", "2@v1/a.binpack"]
    refuses_all(hub, client, [hub.root + end for end in ends] + ["hf://team/data@v1/a.binpack"])
    assert batches(client, f"{hub.root}@v1/a.binpack")


def test_a_wildcard_in_a_roots_name_is_no_wildcard(publish, serve, cache):
    hub = publish("hub", {"[ab]/x.binpack": GAMES, "a/x.binpack": GAMES})
    with pytest.raises(sparsefeed.NotFoundError):
        batches(serve(hub, root=f"{hub.root}/[ab]").client, f"{hub.root}/[ab]/*")
    assert fetched(cache) == []


def test_a_redirect_leads_only_to_the_web_and_never_out_of_tls(publish, serve, tmp_path):
    authority = Authority(tmp_path, "authority")
    plain = publish("web", FILES)
    (tmp_path / "a.binpack").write_bytes(GAMES)
    plain.fault = lambda *_: Answer(302, {"location": f"file://{tmp_path}/a.binpack"})
    with pytest.raises(sparsefeed.ServerError, match="no web address"):
        batches(serve(plain).client, f"{plain.root}/a.binpack")
    with closing(Web(FILES, authority.issue("site"))) as secure:
        url = f"{secure.root}/a.binpack"
        with pytest.raises(sparsefeed.ForbiddenError, match=r"not trusted.*SSL_CERT_FILE"):
            batches(serve(secure).client, url)
        client = serve(secure, {"SSL_CERT_FILE": str(authority.file)}).client
        assert batches(client, url)
        secure.fault = lambda *_: Answer(302, {"location": f"{plain.root}/a.binpack"})
        with pytest.raises(sparsefeed.ForbiddenError, match="not encrypted"):
            batches(client, url)
        secure.fault = lambda *_: Answer(302, {"location": url})
        with pytest.raises(sparsefeed.ServerError, match="redirects more than 10 times"):
            batches(client, url)


def test_a_page_in_place_of_a_file_is_named(publish, serve):
    web = publish("web", {})
    client = serve(web).client
    with pytest.raises(sparsefeed.NotFoundError, match="name its files one by one"):
        batches(client, f"{web.root}/*.binpack")
    web.fault = lambda *_: Answer(200, {"content-type": "text/html"}, b"\n<html>Index</html>")
    with pytest.raises(sparsefeed.InvalidArgumentError, match="it is a web page"):
        batches(client, web.root)


def test_the_token_stays_on_the_hub(publish, serve):
    hub, other = publish("hub", FILES), publish("web", {"page": b"[]"})

    def next_page_elsewhere(request, answer):
        if "/tree/" in request.path:
            answer.headers["link"] = f'<{other.root}/page>; rel="next"'

    hub.fault = next_page_elsewhere
    assert batches(serve(hub).client, f"{hub.root}/*")
    for site in (hub.store, other):
        assert site.requests
        assert hub.TOKEN not in str(site.requests)


def test_a_password_comes_from_netrc_and_stays_on_its_host(publish, serve, tmp_path):
    front, store = publish("web", {}), publish("web", FILES)
    wanted = "Basic " + base64.b64encode(b"me:sesame").decode()
    front.fault = lambda request, _: (
        Answer(302, {"location": f"{store.root}/a.binpack"})
        if request.headers.get("authorization") == wanted
        else Answer(401)
    )
    client = serve(front).client
    with pytest.raises(sparsefeed.ForbiddenError, match=r"answers 401.*netrc"):
        batches(client, f"{front.root}/a.binpack")
    (tmp_path / "NETRC").write_text("machine 127.0.0.1 login me password sesame\n")
    assert batches(client, f"{front.root}/a.binpack")
    assert not any("authorization" in request.headers for request in store.requests)


@pytest.mark.parametrize(
    ("kind", "variable", "advice"),
    [
        ("hub", "HF_TOKEN", "RepoNotFound.*the token in HF_TOKEN"),
        ("s3", "AWS_SECRET_ACCESS_KEY", "SignatureDoesNotMatch.*the keys in AWS_ACCESS_KEY_ID"),
        ("s3", "AWS_ACCESS_KEY_ID", "InvalidAccessKeyId"),
    ],
)
def test_a_wrong_secret_is_refused_at_once_and_shown_nowhere(
    publish, serve, kind, variable, advice
):
    service, secret = publish(kind, FILES), "wrongAndSecret"
    assert batches(serve(service).client, f"{service.root}/a.binpack")  # the cache is no way in

    def echo(_, answer):
        answer.headers["x-error-message"] = f"Who is {secret}?"
        answer.body = answer.body.replace(b"<Message>", f"<Message>Who is {secret}? ".encode())

    service.fault = echo
    daemon = serve(service, {variable: secret}, http_listen="127.0.0.1:0")
    shown = ""
    for name in ("a.binpack", "*"):
        with pytest.raises(sparsefeed.ForbiddenError, match=advice) as refused:
            batches(daemon.client, f"{service.root}/{name}")
        shown += str(refused.value)
    for url in (
        f"https://me:{secret}/+@host/a",
        f"http://host/a?key={secret}",
        f"s3://a:{secret}@b",
    ):
        with pytest.raises(sparsefeed.Error) as refused:
            batches(daemon.client, url)
        shown += str(refused.value)
    shown += daemon.log() + get(f"{daemon.url}/page.json")[1]
    assert "Who is ...?" in shown
    assert secret not in shown


def test_the_hubs_token_file_is_read_for_each_request(publish, serve, tmp_path):
    hub = publish("hub", FILES)
    client = serve(hub, {"HF_TOKEN": "", "HF_TOKEN_PATH": "", "HF_HOME": str(tmp_path)}).client
    with pytest.raises(sparsefeed.ForbiddenError, match="set HF_TOKEN where the server runs"):
        batches(client, f"{hub.root}/*")
    (tmp_path / "token").write_text(f"\ufeff{hub.TOKEN}\r\n")
    assert batches(client, f"{hub.root}/*")


def test_a_profile_gives_keys_region_and_endpoint(publish, serve, tmp_path):
    bucket = publish("s3", FILES)
    (tmp_path / "AWS_CONFIG_FILE").write_text(
        "[default]\nregion = none\n\n# mine\n[profile lab]\nservices = local\n"
        f"s3 =\n  addressing_style = path\nregion = {bucket.minio.region}\n"
        f"[services local]\nec2 =\n  endpoint_url = none\ns3 =\n  endpoint_url = {bucket.url}/\n"
        "[profile sso]\nsso_session = work\n"
        f"endpoint_url = {bucket.url}\n"
    )
    (tmp_path / "AWS_SHARED_CREDENTIALS_FILE").write_text(
        f"\ufeff[lab]\r\nAWS_ACCESS_KEY_ID={bucket.minio.KEY_ID}\r\n"
        f"aws_secret_access_key = {bucket.minio.SECRET} \r\n"
    )

    def read_with(profile):
        env = NO_KEYS | {"AWS_PROFILE": profile, "AWS_REGION": "", "AWS_ENDPOINT_URL": ""}
        return batches(serve(bucket, env).client, f"{bucket.root}/*")

    assert read_with("lab")
    with pytest.raises(sparsefeed.ForbiddenError, match=r"has no keys.*does not use sso_session"):
        read_with("sso")
    with pytest.raises(sparsefeed.InvalidArgumentError, match="AWS_PROFILE is 'none'"):
        read_with("none")


def test_a_public_bucket_needs_no_keys(publish, serve):
    bucket = publish("s3", FILES)
    resources = [f"arn:aws:s3:::{bucket.name}", f"arn:aws:s3:::{bucket.name}/data/*"]
    allowed = {"Action": ["s3:GetObject", "s3:ListBucket"], "Resource": resources}
    policy = {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Principal": "*"} | allowed],
    }
    bucket.minio.client.put_bucket_policy(Bucket=bucket.name, Policy=json.dumps(policy))
    assert batches(serve(bucket, NO_KEYS).client, bucket.root)
    assert not any("authorization" in request.headers for request in bucket.requests)


def test_temporary_keys(publish, serve):
    bucket = publish("s3", FILES)
    keys = bucket.minio.connect("sts").assume_role(
        RoleArn="arn:" + "x" * 20, RoleSessionName="test"
    )
    names = {"ACCESS_KEY_ID": "AccessKeyId", "SECRET_ACCESS_KEY": "SecretAccessKey"}
    names["SESSION_TOKEN"] = "SessionToken"
    env = {f"AWS_{variable}": keys["Credentials"][name] for variable, name in names.items()}
    assert batches(serve(bucket, env).client, f"{bucket.root}/*")


@pytest.mark.parametrize("redirects", [False, True])
def test_a_wrong_region_is_put_right_once(publish, serve, redirects):
    bucket, other = publish("s3", FILES), publish("web", {})

    def is_wrong(request):
        return "/us-west-2/" in request.headers["authorization"]

    moved = Answer(301, {"location": other.root, "x-amz-bucket-region": bucket.minio.region})
    bucket.fault = lambda request, _: redirects and is_wrong(request) and moved
    assert batches(serve(bucket, {"AWS_REGION": "us-west-2"}).client, f"{bucket.root}/*")
    assert (sum(map(is_wrong, bucket.requests)), other.requests) == (1, [])


def test_roots_in_the_settings(tmp_path):
    roots = [
        str(tmp_path),
        "s3://bucket/a b",
        "http://host:81/x",
        "hf://datasets/a/b@v1",
        "https://h/",
    ]
    checked = run("config", env=os.environ | {"SPARSEFEED_ROOTS": ":".join(roots)})
    assert tomllib.loads(checked.stdout)["roots"] == roots
    for root in ("gs://bucket", "https://me:sesame@host/x", "https://host/x?sesame", "s3://"):
        for refused in (
            run("config", "--root", root),
            run("config", env=os.environ | {"SPARSEFEED_ROOTS": root}),
        ):
            assert refused.returncode == 1
            assert "sesame" not in refused.stderr


def test_a_server_with_only_remote_roots_is_ready(publish, serve):
    daemon = serve(publish("web", {}), http_listen="127.0.0.1:0")
    assert get(f"{daemon.url}/readyz")[0] == 200
