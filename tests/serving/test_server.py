"""`automl serve`, as its clients see it."""

import io
import json
import signal
import socket
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from tritonclient import http as triton
from tritonclient.utils import InferenceServerException

import automl
from automl.networks.build import build
from automl.predictor.exporting import write_model
from automl.predictor.in_keras import KerasNetwork
from automl.predictor.predictor import Predictor
from automl.spec.recipe import Recipe
from tests.churn import COLUMN, LABEL, NAME, table
from tests.contents import photographs
from tests.serving.client import answering
from tests.support import AUTOML, customers, prepared, run, wait_for

CSV, JSON = {"content-type": "text/csv"}, {"content-type": "application/json"}
ROWS = json.loads(table(120, 1).to_json(orient="records", date_format="iso"))
PROBABILITY = f"probability_{LABEL}"


@pytest.fixture(scope="module")
def model(churn_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "churn"
    run(churn_folder, "export", "--study", NAME, "--output", folder)
    return folder


@pytest.fixture(scope="module")
def server(model):
    with answering(model.parent, "--model", model) as client:
        yield client
        assert len(client.process.output().splitlines()) == 1, "no row and no failure is logged"


@pytest.fixture(scope="module")
def expected(model, churn_folder):
    return pd.read_csv(io.StringIO(run(churn_folder, "predict", "--model", model, "next.csv").stdout))


def test_a_row_gets_the_answer_of_the_command_alone_in_a_batch_and_in_a_file(server, expected, churn_folder):
    european = table(120, 1).to_csv(index=False, sep=";", decimal=",").encode("cp1252")
    for predictions in (
        server.predict(ROWS)["predictions"],
        [server.predict([row])["predictions"][0] for row in ROWS],
        server.ask("/predict", data=(churn_folder / "next.csv").read_bytes(), headers=CSV).json()["predictions"],
        server.ask("/predict", data=european, headers=CSV).json()["predictions"],
    ):
        found = pd.DataFrame(predictions)
        assert list(found.columns) == list(expected.columns)
        assert list(found.prediction) == [label.removeprefix("'") for label in expected.prediction]
        np.testing.assert_allclose(found[PROBABILITY], expected[PROBABILITY], atol=1e-6)


def test_options_keep_and_rank_and_a_files_blank_row_keeps_its_place(server, expected):
    ranked = pd.DataFrame(server.predict(ROWS, keep="id", rank="true")["predictions"])
    assert ranked[PROBABILITY].is_monotonic_decreasing
    assert ranked.id[0] == ROWS[expected[PROBABILITY].argmax()]["id"]
    header, first, second = table(2, 1).to_csv(index=False).splitlines()
    answer = server.ask("/predict", data="\n".join([header, first, ",,,,,", second]).encode(), headers=CSV).json()
    assert [row["prediction"] is None for row in answer["predictions"]] == [False, True, False]
    assert answer["notes"] == []


def test_the_query_and_the_protocols_parameters_ask_for_intervals_reasons_and_rules(server, model):
    options = {"interval": 0.9, "explain": 2, "decide": "cost=9"}
    predictions = server.predict(ROWS[:20], **options)["predictions"]
    assert predictions == automl.load(model).answer(ROWS[:20], **options).predictions
    assert all((row["prediction"] == LABEL) == (row[PROBABILITY] >= 0.1) for row in predictions)
    inputs = [{"name": name, "shape": [1], "datatype": "BYTES", "data": [cell]} for name, cell in ROWS[0].items()]
    outputs = server.ask("/v2/models/churn/infer", json={"inputs": inputs, "parameters": options}).json()["outputs"]
    assert {each["name"]: each["data"][0] for each in outputs}["reason_1"] == predictions[0]["reason_1"]
    for query in ("interval=most", "explain=0", "decide=precision=2"):
        assert server.ask(f"/predict?{query}", json={"rows": ROWS[:1]}).status_code == 422


def test_an_unknown_category_is_a_note_and_a_bad_cell_is_named(server):
    (note,) = server.predict([ROWS[0] | {COLUMN: "gold"}] * 50)["notes"]
    assert "'gold' is unknown" in note
    response = server.ask("/predict", json={"rows": [ROWS[0], ROWS[1] | {"months": "many"}]})
    assert (response.status_code, response.json()["row"], response.json()["column"]) == (422, 1, "months")


@pytest.mark.parametrize(
    ("path", "request_", "status", "finding"),
    [
        ("/predict", {"data": b'{"rows": [', "headers": JSON}, 400, "not JSON"),
        ("/predict", {"data": b"[" * 100_000, "headers": JSON}, 400, "nested"),
        ("/predict", {"json": ROWS[0]}, 422, '{"rows"'),
        ("/predict", {"json": {"rows": [ROWS[0], 5]}}, 422, "Row 1"),
        ("/predict", {"json": {"rows": [{}] * 10_001}}, 422, "10,000 rows"),
        ("/predict", {"data": b"a,b\n" + b"1,2\n" * 10_001, "headers": CSV}, 422, "10,000 rows"),
        ("/predict", {"data": bytes(2**24 + 1), "headers": JSON}, 413, "bytes"),
        ("/predict", {"data": iter([bytes(2**20)] * 17), "headers": JSON}, 413, "bytes"),
        ("/predict", {"data": {"a": "form"}}, 415, "Content-Type"),
        ("/predict", {"data": b"PAR1\x15\0\0", "headers": CSV}, 422, "not text"),
        ("/predict?rnak=true", {"json": {"rows": ROWS[:1]}}, 422, "Did you mean 'rank'"),
        ("/predict?keep=di", {"json": {"rows": ROWS[:1]}}, 422, "column 'di'"),
        ("/predict?encoding=zlib", {"data": b"a", "headers": CSV}, 422, "cp1252"),
        ("/predict", {"data": b"a,b\n" + b"1\n" * 10**6, "headers": CSV}, 413, "lines"),
        ("/predict", {"data": b"a", "headers": {"content-type": "text/csv; charset*0*=a; charset*=b"}}, 422, "no rows"),
        ("/predict", {"json": {"rows": [ROWS[0] | {"joined": "2020-01-01" + " " * 999 + "1:00"}]}}, 422, "date"),
        ("/v2/models/churn/infer", {"json": {"inputs": [{}] * 10**5}}, 422, "inputs"),
        ("/v2/models/churn/infer", {"data": b"{}", "headers": {"origin": "https://other.example"}}, 403, "other sites"),
        ("/predict", {}, 405, "Not Allowed"),
        ("/v2/models/other/ready", {}, 404, "has 'churn'"),
        ("/health", {"headers": {"host": "rebound.example"}}, 403, "localhost"),
    ],
)
def test_a_wrong_request_is_told_its_cause(server, path, request_, status, finding):
    response = server.ask(path, **request_)
    assert (response.status_code, finding in response.json()["error"]) == (status, True), response.text


VALUES = strategies.recursive(
    strategies.none() | strategies.booleans() | strategies.floats() | strategies.integers() | strategies.text(),
    lambda inner: strategies.lists(inner, max_size=2) | strategies.dictionaries(strategies.text(), inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=150)
@given(
    strategies.sampled_from(list(ROWS[0])),
    strategies.sampled_from(["shape", "datatype", "data", "parameters"]),
    VALUES,
    strategies.binary(max_size=40),
)
def test_no_request_makes_the_server_fail(server, column, key, value, content):
    inputs = [{"name": name, "shape": [1], "datatype": "BYTES", "data": [cell]} for name, cell in ROWS[0].items()]
    head = json.dumps(
        {"inputs": [inputs[0] | {"parameters": {"binary_data_size": len(content)}}, *inputs[1:]]}
    ).encode()
    for path, data, headers in (
        (f"/predict?keep={column}", json.dumps({"rows": [ROWS[0] | {column: value}]}), JSON),
        ("/predict", table(1, 1).to_csv(index=False).encode() + content, CSV),
        ("/predict", content, CSV),
        ("/v2/models/churn/infer", json.dumps({"inputs": [*inputs[:2], inputs[2] | {key: value}, *inputs[3:]]}), {}),
        ("/v2/models/churn/infer", head + content, {"inference-header-content-length": str(len(head))}),
    ):
        assert server.ask(path, data=data, headers=headers).status_code < 500, server.process.output()


@pytest.mark.parametrize("is_binary", [True, False])
def test_tritons_client_gets_the_same_answers(server, expected, is_binary):
    client, rows = triton.InferenceServerClient(f"127.0.0.1:{server.port}"), table(120, 1)
    assert (client.is_server_live(), client.is_server_ready(), client.is_model_ready("churn")) == (True,) * 3
    assert client.get_server_metadata()["name"] == "automl"
    inputs = []
    for each in client.get_model_metadata("churn")["inputs"]:
        cells = rows[each["name"]]
        values = cells.to_numpy(float) if each["datatype"] == "FP64" else cells.astype(str).to_numpy(object)
        inputs.append(triton.InferInput(each["name"], [120], each["datatype"]).set_data_from_numpy(values, is_binary))
    outputs = None if is_binary else [triton.InferRequestedOutput(name, False) for name in ("prediction", PROBABILITY)]
    result = client.infer("churn", inputs, outputs=outputs, request_id="7")
    np.testing.assert_allclose(result.as_numpy(PROBABILITY), expected[PROBABILITY], atol=1e-6)
    assert (result.get_response()["id"], set(result.as_numpy("prediction").astype(str))) == ("7", {LABEL, "No"})
    with pytest.raises(InferenceServerException, match="the row lacks it"):
        client.infer("churn", inputs[1:])


def test_the_schema_has_the_models_columns_and_the_figures_count_rows(server):
    def rows_so_far():
        families = text_string_to_metric_families(server.ask("/metrics").text)
        return next(family.samples[0].value for family in families if family.name == "automl_rows")

    row = server.ask("/openapi.json").json()["components"]["schemas"]["Row"]
    assert row["required"] == [COLUMN, "months", "fee", "joined"]
    assert set(row["properties"][COLUMN]["examples"]) == {"basic", "pro", "café"}
    before = rows_so_far()
    server.predict(ROWS[:7])
    assert rows_so_far() == before + 7


def test_a_token_guards_all_but_health_and_the_page_tries_a_row(model, expected, page):
    assert "AUTOML_TOKEN" in run(".", "serve", "--model", model, "--host", "0.0.0.0", status=2).stderr
    with answering(".", "--model", model, env={"AUTOML_TOKEN": "sesame"}) as server:
        assert "Cannot listen" in run(".", "serve", "--model", model, "--port", server.port, status=2).stderr
        for path in ("/predict", "/metrics", "/openapi.json", "/v2/models/churn"):
            assert server.ask(path, headers={"authorization": "Bearer sésame"}).status_code == 401
        assert server.ask("/health").status_code == 200

        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(server.url + "/")
        page.fill("#token", "sesame")
        page.click("text=Open")
        for name in (COLUMN, "months", "fee", "joined"):
            page.get_by_label(name).fill(str(ROWS[0][name]))
        page.click("#row button")
        assert f"{expected[PROBABILITY][0]:.1%}" in page.locator("#chances tr", has_text=LABEL).inner_text()
        page.get_by_label("months").fill("many")
        page.click("#row button")
        assert page.locator("[aria-invalid]").input_value() == "many"
        assert page.evaluate("[window.hacked, document.documentElement.scrollWidth]") == [None, 390]
        assert (page.errors, page.outside) == ([], [])


def test_a_signal_lets_the_request_under_way_finish(model):
    body = json.dumps({"rows": ROWS}).encode()
    head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    with answering(".", "--model", model) as server, socket.create_connection(("127.0.0.1", server.port)) as slow:
        slow.sendall(f"{head}\r\nExpect: 100-continue\r\n\r\n".encode())
        assert b"100 Continue" in slow.recv(100)
        server.process.terminate()
        wait_for(lambda: not is_listening(server.port))
        slow.sendall(body)
        assert len(json.loads(slow.makefile("rb").read().partition(b"\r\n\r\n")[2])["predictions"]) == len(ROWS)
        assert server.process.wait(20) == 128 + signal.SIGTERM


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_an_image_is_a_body_or_an_upload_within_the_limit_on_pixels(tmp_path, page):
    found = prepared(photographs(tmp_path / "photos"), model="conv", image_size=8)
    network = KerasNetwork((build(Recipe(filters=(2,)), found.dataset, 0),), (1.0,))
    predictor = Predictor(found.definition.encoding, found.definition.target, "accuracy", network)
    Path("model").mkdir()
    write_model(predictor, Path("model"))
    photo = tmp_path / "photos/red/0.png"
    Image.new("1", (9000, 9000)).save("large.png")
    with answering(".", "--model", "model") as server:
        answer = server.ask("/predict", data=photo.read_bytes(), headers={"content-type": "image/png"}).json()
        assert answer["predictions"][0]["probability_red"] == pytest.approx(
            predictor.predict_proba(photo)[0, 1], abs=1e-5
        )
        large = server.ask("/predict", data=Path("large.png").read_bytes(), headers={"content-type": "image/png"})
        assert (large.status_code, "pixels" in large.text) == (413, True)
        assert server.ask("/predict", data=f"image\n{photo}\n", headers=CSV).json()["column"] == "image"
        page.goto(server.url + "/")
        page.get_by_label("image").set_input_files(photo)
        page.click("#row button")
        assert f"{predictor.predict_proba(photo)[0, 1]:.1%}" in page.locator("#chances tr", has_text="red").inner_text()


def test_a_newer_final_model_takes_over_with_no_failed_request(tmp_path):
    rows = customers(200).drop(columns=["spend", "joined"]).dropna()
    row, answers, done = rows.to_dict("records")[0], [], threading.Event()
    first = automl.optimize("churn", rows, target="churn", trials=1, folds=2, space={"epochs": 1})
    before = first.predict_proba(row)[0, 0]
    with answering(tmp_path, "--study", "churn", command=AUTOML) as server:

        def keep_asking():
            while not done.wait(0.01):
                answers.append(server.predict([row])["predictions"][0]["probability_No"])

        (asking := threading.Thread(target=keep_asking)).start()
        try:
            after = automl.optimize("churn", rows, trials=5).predict_proba(row)[0, 0]
            assert after != pytest.approx(before, abs=1e-4)
            wait_for(lambda: not asking.is_alive() or answers[-1] == pytest.approx(after, abs=1e-5))
            assert asking.is_alive(), "a request failed"
        finally:
            done.set()
            asking.join()
        assert "libtensorflow" not in Path(f"/proc/{server.process.pid}/maps").read_text()
    assert answers[0] == pytest.approx(before, abs=1e-5)
