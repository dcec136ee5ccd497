from support.daemon import add_token

ONE_BATCH = 'give(len(next(loader.batches("HalfKP", ["games.binpack"]))["score"]))'


def test_a_token_file_is_all_that_the_drop_in_needs(trainer, start_daemon, tmp_path):
    file = add_token("trainer", tmp_path / "secrets")
    daemon = start_daemon(
        listen="127.0.0.7:0", client_tokens_file=tmp_path / "secrets/client-tokens"
    )
    env = {"SPARSEFEED_ADDRESS": daemon.address, "SPARSEFEED_TOKEN_FILE": file}
    assert trainer(ONE_BATCH, **env).result() > 0
