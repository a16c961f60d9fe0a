"""The limits that the docs state, under caps on memory and time. The first case that fails ends the script.

Input well past a limit must be refused, with the limit in the message. Input at it must work, and is
tried wherever its data alone fits the caps.
"""

import argparse
import base64
import contextlib
import gzip
import io
import json
import os
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import requests
from command import ROOT, automl, memory_of
from openpyxl.utils import get_column_letter
from PIL import Image

sys.path.append(str(ROOT))  # last, so that automl itself is the installed one

from tests.contents import reviews, tiny_bert
from tests.support import free_port, started, wait_for

GIGABYTES, SECONDS = 4, 120
DRY, TRAIN = ("--dry-run",), ("--timeout", 30)
MIB = 2**20
SHEET = "xl/worksheets/sheet1.xml"
random = np.random.default_rng(0)


def capped(case, process, is_done):
    """Watch the process, and kill it at either cap."""
    began, most = time.monotonic(), 0.0
    while not is_done():
        most = max(most, memory_of(process) / 1e9)
        if most > GIGABYTES or time.monotonic() - began > SECONDS:
            for member in (*process.children(recursive=True), process):
                member.kill()
            raise AssertionError(f"{case} passed a cap, with {most:.2f} GB after {time.monotonic() - began:.0f} s")
        time.sleep(0.1)
    return f"{time.monotonic() - began:.1f} s, {most:.2f} GB"


def command(case, *words, refusal=None):
    with started(".", "optimize", "--study", *words, "--name", case) as process:
        cost = capped(case, psutil.Process(process.pid), lambda: process.poll() is not None)
        is_right = process.wait() == 2 and refusal in process.output() if refusal else process.wait() == 0
        assert is_right, (case, process.output()[-1000:])
    print(f"{case}: {'refused' if refusal else 'works'}, {cost}", flush=True)


def table(case, path, *words, refusal=None):
    command(case, "s", "--data", path, "--target", "y", *(words or DRY), refusal=refusal)


def packed(path, head, block, count):
    """Members of a gzip file follow one another, so one block is packed only once."""
    Path(path).write_bytes(gzip.compress(head) + gzip.compress(block) * count)
    return path


def written(frame):
    frame.to_csv("t.csv", index=False)
    return "t.csv"


def numbers(rows, columns):
    frame = pd.DataFrame(random.normal(size=(rows, columns - 1)).round(3)).add_prefix("x")
    return frame.assign(y=frame.x0 + random.normal(size=rows))


def workbook(size):
    """Of 50 columns, with about so many bytes unpacked. A spreadsheet library would take minutes to write it."""
    numbers(1, 50).to_excel("small.xlsx", index=False)
    with (
        zipfile.ZipFile("small.xlsx") as small,
        zipfile.ZipFile("t.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
    ):
        for name in set(small.namelist()) - {SHEET}:
            book.writestr(name, small.read(name))
        head, end, tail = small.read(SHEET).partition(b"</sheetData>")
        line = "".join(f'<c r="{get_column_letter(place + 1)}{{0}}"><v>{{{place + 1}}}</v></c>' for place in range(50))
        with book.open(SHEET, "w") as sheet:
            done, row = sheet.write(head), 3
            while done < size:
                cells = line.format(row, *random.normal(size=50).round(3).tolist())
                done, row = done + sheet.write(f'<row r="{row}">{cells}</row>'.encode()), row + 1
            sheet.write(end + tail)
    return "t.xlsx"


def tables():
    with Path("sparse.csv").open("wb") as file:
        file.truncate(8 * 2**30 + 1)
    table("a file over 8 GiB", "sparse.csv", refusal="8 GiB")
    line = b"1," + b"x" * 1021 + b"\n"
    table("the same packed", packed("t.csv.gz", b"y,x\n", line * 2**14, 2**9 + 1), refusal="8 GiB")
    table("a workbook of nearly 1 GiB", workbook(2**30 - MIB))
    table("a larger workbook", workbook(2**30), refusal="1 GiB")

    def with_long_row(size):
        return written(numbers(100, 3).assign(note=["ab " * (size // 3), *["x"] * 99]))

    table("a row of nearly 8 MiB", with_long_row(8 * MIB - 100), *TRAIN, "--text-encoder", "none")
    table("a row of 17 MiB", with_long_row(17 * MIB), refusal="8 MiB")
    table("5,000 columns", written(numbers(1000, 5000)), *TRAIN)
    table("5,001 columns", written(numbers(1000, 5001)), refusal="5,000")
    head = ",".join(["y", *(f"x{i}" for i in range(999))]).encode() + b"\n"
    table(
        "over a billion cells", packed("t.csv.gz", head, (b"1," * 999 + b"1\n") * 1000, 1001), refusal="1,000,000,000"
    )
    table("20 rows", written(numbers(20, 3)), "--trials", 2)
    table("19 rows", written(numbers(19, 3)), refusal="at least 20")
    for case, size in (("a target of nearly 1e100", 1e99), ("one of nearly 1e-100", 1e-100)):
        table(case, written(numbers(200, 3).eval(f"y = y * {size}")), "--trials", 2)
    for case, size in (("a larger target", 1e100), ("a smaller one", 1e-102)):
        table(case, written(numbers(200, 3).eval(f"y = y * {size}")), refusal="too extreme")

    def with_classes(count):
        return written(numbers(20 * count, 5).assign(y=[f"c{row % count}" for row in range(20 * count)]))

    table("2,000 classes", with_classes(2000), *TRAIN)
    table("2,001 classes", with_classes(2001), refusal="2,000")


def picture_folder(name, count, side=8, classes=2):
    for index in range(count):
        (folder := Path(name, f"c{index % classes}")).mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(256, size=(side, side, 3), dtype=np.uint8)).save(folder / f"{index}.png")
    return name


def images():
    pixels = ("--model", "conv")
    Image.new("RGB", (12_000, 10_000), "red").save(Path(picture_folder("large", 40), "c0/large.png"))
    command("an image of 120 million pixels", "s", "--data", "large", *pixels, *DRY)
    Image.new("1", (12_001, 10_000)).save("large/c0/large.png")
    command("one of more", "s", "--data", "large", *pixels, *DRY, refusal="120")
    few = picture_folder("few", 40)
    command("--image-size 512", "s", "--data", few, *pixels, "--image-size", 512, "--timeout", 60)
    kinds = picture_folder("kinds", 300, classes=60)  # which get a wider dense layer
    command("the same with 60 classes", "s", "--data", kinds, *pixels, "--image-size", 512, "--timeout", 60)
    command("--image-size 513", "s", "--data", few, "--image-size", 513, refusal="512")
    many = picture_folder("many", int(1.02 * 64 * 2**30 / (3 * 512**2)), side=2)
    Path("many.toml").write_text("test_fraction = 0.01")
    command("over 64 GiB decoded", "many.toml", "--data", many, *pixels, "--image-size", 512, *DRY, refusal="64 GiB")


def grids():
    def grid(last):
        space = f"depth = 2\nwidth_0 = {list(range(1, 201))}\nwidth_1 = {list(range(1, last + 1))}\nepochs = 1"
        Path("g.toml").write_text(f'source = "digits"\nmodel = "dense"\nsampler = "grid"\n[space]\n{space}')
        return "g.toml"

    command("a grid of 20,000 cells", grid(100), "--trials", 20)
    command("a larger one", grid(101), refusal="20,000")


@contextlib.contextmanager
def served(name, data, *words):
    """A function that sends the model's server one request, and checks the status of its answer."""
    automl(".", "optimize", "--study", name, "--data", data, "--trials", 1, *words)
    automl(".", "export", "--study", name, "--output", f"{name}-export")
    url = f"http://127.0.0.1:{(port := free_port())}/predict"
    with started(".", "serve", "--model", f"{name}-export", "--port", port) as server, ThreadPoolExecutor(1) as thread:
        wait_for(lambda: str(port) in server.output())

        def send(case, status, body, kind="application/json", **query):
            body = body if isinstance(body, str) else json.dumps({"rows": body})
            sent = thread.submit(requests.post, url, body, params=query, headers={"Content-Type": kind})
            cost, answer = capped(case, psutil.Process(server.pid), sent.done), sent.result()
            assert answer.status_code == status, (case, answer.text[:1000])
            print(f"{case}: {status}, {cost}", flush=True)

        yield send


def serving():
    with served("table", written(numbers(400, 101)), "--target", "y") as send:
        rows = numbers(10_001, 101).drop(columns="y")
        dicts = rows.to_dict("records")
        send("10,000 rows, and nearly 16 MiB", 200, [row | {"note": "x" * 100} for row in dicts[:10_000]])
        send("more rows", 422, dicts)
        send("more bytes", 413, [row | {"note": "x" * 400} for row in dicts[:10_000]])
        send("200,000 cells to explain", 200, dicts[:2000], explain=2)
        send("more", 413, dicts[:2001], explain=2)
        unused = pd.DataFrame(np.ones((10_000, 399), int)).add_prefix("unused ")
        lines = rows[:10_000].join(unused).to_csv(index=False)
        send("nearly 5 million cells of CSV", 200, lines, "text/csv")
        send("more", 413, lines + "\n" * 100, "text/csv")
        lines = rows[:100].to_csv(index=False)
        send("over 100,000 lines of CSV", 413, lines + "\n" * 100_000, "text/csv")
    texts = reviews()
    with served("text", written(texts), "--target", "mood", "--text-encoder", tiny_bert(Path("bert"))) as send:
        row = texts.iloc[0].to_dict() | {"review": "good and "}
        send("a million characters of text", 200, [row | {"review": f"{i:09} good and " * 50} for i in range(1052)])
        send("more", 413, [row | {"review": "good and " * 120_000}])
    with served("pictures", picture_folder("pictures", 40)) as send:

        def image(height, width=8000):
            Image.new("RGB", (width, height), "red").save(file := io.BytesIO(), "PNG")
            return [{"image": base64.b64encode(file.getvalue()).decode()}]

        send("64 million pixels", 200, image(8000))
        send("more", 413, image(8400))
        send("256 images", 200, image(8, 8) * 256)
        send("more", 422, image(8, 8) * 257)


CASES = {case.__name__: case for case in (tables, images, grids, serving)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
for name in parser.parse_args().cases or CASES:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["AUTOML_CACHE"] = str(Path(scratch, "cache"))
        CASES[name]()
