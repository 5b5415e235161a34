"""The commands that call a service, against a real server."""

import itertools
import time
from pathlib import Path

import httpx
import pytest

from harness.redis_groups import make_certificate
from harness.servers import free_port
from tests.service.cli.samples import printed, write_fruit

_numbers = itertools.count()


@pytest.fixture
def model(url, monkeypatch):
    monkeypatch.setenv("REGRETLESS_URL", url)
    return f"fruit-{next(_numbers)}"


@pytest.fixture
def learned(url, model):
    return lambda: httpx.get(f"{url}/models/{model}").json()["stats"]["learned"]


@pytest.fixture
def command(model):
    return f"import fruit.csv --model {model} --task multiclass --batch-size 100"


def interrupt(monkeypatch, *, call, arrives, error=KeyboardInterrupt):
    """Make one call to /learn/batch fail, before or after it reaches the service."""
    send, calls = httpx.Client.send, itertools.count(1)

    def failing(client, request, **arguments):
        if request.url.path == "/learn/batch" and next(calls) == call:
            if arrives:
                send(client, request, **arguments)
            raise error
        return send(client, request, **arguments)

    monkeypatch.setattr(httpx.Client, "send", failing)


def a_day_later(monkeypatch):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 86_400)


def test_import_teaches_what_train_does_and_files_move_both_ways(run, command, model, url):
    write_fruit()
    assert printed(run(command))["learned"] == 300
    run(f"download {model} served")
    run("train fruit.csv --task multiclass --no-shuffle -o trained")
    answers = run("predict fruit.csv --model trained").stdout
    assert run("predict fruit.csv --model served").stdout == answers

    run(f"upload {model}-copy trained")
    question = {"model": f"{model}-copy", "features": {"colour": "green"}}
    assert httpx.post(f"{url}/predict", json=question).json()["label"] == "lime"


def test_running_again_sends_only_appended_rows(run, command, learned, monkeypatch):
    write_fruit(rows=250)
    run(command)
    a_day_later(monkeypatch)
    write_fruit(rows=300)
    summary = printed(run(command))
    assert (summary["already_learned"], summary["learned"], learned()) == (250, 50, 300)


def test_a_lost_answer_is_retried(run, command, learned, monkeypatch):
    write_fruit()
    interrupt(monkeypatch, call=2, arrives=True, error=httpx.ReadError("lost"))
    run(command)
    assert learned() == 300


@pytest.mark.parametrize("arrives", [True, False])
def test_an_interrupted_import_resumes(run, command, learned, monkeypatch, arrives):
    write_fruit()
    interrupt(monkeypatch, call=2, arrives=arrives)
    run(command, status=1)
    assert printed(run(f"{command} --batch-size 7"))["learned"] == (100 if arrives else 200)
    assert learned() == 300


def test_a_forgotten_batch_that_never_arrived_is_sent(run, command, learned, monkeypatch):
    write_fruit()
    interrupt(monkeypatch, call=2, arrives=False)
    run(command, status=1)
    a_day_later(monkeypatch)
    run(command)
    assert learned() == 300


def test_a_forgotten_batch_in_doubt_is_the_user_s_call(run, command, learned, monkeypatch):
    write_fruit()
    interrupt(monkeypatch, call=2, arrives=True)
    run(command, status=1)
    a_day_later(monkeypatch)
    assert "100 rows (lines 102 to 201)" in run(command, status=1).stderr
    assert printed(run(f"{command} --in-doubt skip"))["skipped_in_doubt"] == 100
    assert learned() == 300


def test_a_namesake_that_has_learned_more_is_noticed(run, command, model, url):
    write_fruit()
    run(command)
    file = httpx.get(f"{url}/models/{model}/file").content
    httpx.delete(f"{url}/models/{model}")
    assert httpx.put(f"{url}/models/{model}/file", content=file).json()["model_version"] == 300
    assert "replaced" in run(command, status=1).stderr


def test_an_upload_is_noticed_though_the_model_has_learned_as_much(run, command, model):
    write_fruit()
    run(command)
    run("train fruit.csv --task multiclass -o trained")
    run(f"upload {model} trained")
    assert "reset or replaced" in run(command, status=1).stderr


def test_files_of_one_name_may_begin_alike(run, model, learned):
    for folder, rows in (("old", 3), ("new", 5)):
        Path(folder).mkdir()
        write_fruit(f"{folder}/fruit.csv", rows)
    run(f"import old/fruit.csv new/fruit.csv --model {model} --task multiclass")
    assert learned() == 8


def test_a_file_whose_label_was_not_found_is_not_done(run, command, learned):
    write_fruit(label="kind")
    for _ in range(2):
        assert "no row to use" in run(command, status=1).stderr
    run(f"{command} --label kind")
    assert learned() == 300


def test_a_spec_that_is_not_applied_is_noted(run, command):
    write_fruit()
    assert not run(command, "--spec", '{"seed": 1}').stderr
    assert "keeps its own" not in run(command, "--spec", '{"seed": 1}').stderr
    assert "keeps its own `seed`" in run(command, "--spec", '{"seed": 2}').stderr


def test_a_changed_file_or_model_needs_a_restart(run, command, model, learned, url):
    path = write_fruit()
    run(command)
    httpx.delete(f"{url}/models/{model}")
    assert "replaced" in run(command, status=1).stderr
    run(f"{command} --restart")
    path.write_text(path.read_text().replace("lime", "kiwi"))
    assert "changed" in run(command, status=1).stderr
    assert learned() == 300


def test_a_refused_row_is_named_and_can_be_mended_or_skipped(run, command, learned):
    path = write_fruit(rows=150)
    sound, long = path.read_text(), "x" * 300
    path.write_text(f"{sound}red,1,{long}\n")
    assert "fruit.csv, line 152: /label" in run(command, status=1).stderr
    assert learned() == 100
    path.write_text(f"{sound}red,1,cherry\nred,1,{long}\nred,1,\n")
    summary = printed(run(f"{command} --skip-bad-rows"))
    assert (summary["bad_rows"], summary["unlabelled_rows"], learned()) == (1, 1, 151)


def test_a_guarded_service_with_small_limits(run, start_server, tmp_path, monkeypatch):
    key, certificate = "admin-0123456789abcdef", make_certificate(tmp_path)
    flags = ["--admin-keys", key, "--max-batch-items=40", "--max-body-bytes=20000"]
    server = start_server(f"sqlite:///{tmp_path}/store.db", *flags, certificate=certificate)
    server.http.headers["Authorization"] = f"Bearer {key}"
    command = f"import fruit.csv --model fruit --task multiclass --url {server.url}"
    path = write_fruit()
    assert "certificate" in run(command, status=1).stderr
    monkeypatch.setenv("SSL_CERT_FILE", certificate[0])
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{free_port()}")
    assert "see --api-key" in run(command, status=1).stderr
    command += f" --api-key {key}"

    # The first run leaves all 300 rows in doubt, and the second dies among the parts of them.
    for call in 1, 6:
        with monkeypatch.context() as patch:
            interrupt(patch, call=call, arrives=True)
            run(command, status=1)
    assert 0 < server.stats("fruit")["learned"] < 300
    run(command)
    assert server.stats("fruit")["learned"] == 300

    sound = path.read_text() + "red,1,cherry\n" * 100
    path.write_text(f"{sound}{'x' * 30_000},1,cherry\n")
    assert "line 402: the body may have at most" in run(command, status=1).stderr
    path.write_text(f"{sound}red,1,cherry\n")
    run(command)
    assert server.stats("fruit")["learned"] == 401


def test_forgetting_says_how_to_undo_it(run, command, model, learned):
    write_fruit()
    run(command)
    now = time.time_ns() // 10**6
    said = run(f"forget {model} --from 2020-01-01T00:00+01:00 --to {now}").stdout
    assert "forgot 300 decisions and examples, from 2019-12-31T23:00:00+00:00" in said
    assert learned() == 0
    httpx.post(said.split()[-1]).raise_for_status()
    assert learned() == 300


def test_a_time_must_be_unmistakable(run, model):
    for start, words in {
        "2026-03-02T09:30": "give its zone",
        "2026-03-02": "give its zone",
        "yesterday": "milliseconds since 1970",
        "9" * 30: "milliseconds since 1970",
        "2026-03-02T09:30+01:00": "before --from",
    }.items():
        assert words in run(f"forget {model} --from {start} --to 1000", status=2).stderr


def test_mistakes_are_explained(run, model):
    write_fruit()
    assert "404" in run(f"download {model} m", status=1).stderr
    assert "404" in run(f"import fruit.csv --model {model}", status=1).stderr
    assert "model file" in run(f"upload {model} fruit.csv", status=1).stderr
    assert "--url" in run("download a m --url nonsense", status=2).stderr
    assert "no answer" in run(f"download a m --url http://127.0.0.1:{free_port()}", status=1).stderr
    assert not Path("m").exists()
