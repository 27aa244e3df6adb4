"""`ingest` on a file and on one ten times as large, its refusals, and the start-up of a command."""

import argparse
import contextlib
import csv
import html
import importlib
import io
import json
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from pathlib import Path

import chatter
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from measuring import percentiles, print_table, timed

from mnemolog import cli

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from documents import pdf, with_shared_texts, workbook

MB = 1 << 20
PAGE_LINES = 50
PAST_A_LIMIT = {  # how each file starts, and what it then repeats
    "JSON, nested without end": ("a.json", "", "["),
    "JSON, one endless string": ("a.json", '[{"text": "', "x"),
    "JSON, one endless record of small objects": ("a.json", '[{"text": "a", "parts": [', '{"a": 1},'),
    "JSON Lines, one endless line": ("a.jsonl", '{"text": "a"}\n', "x"),
    "CSV, a quote never closed": ("a.csv", 'n,text\n1,"', "x\n"),
    "HTML, a comment never closed": ("a.html", "<!--", "x"),
    "Markdown, a fence never closed": ("a.md", "```\n", "x\n"),
}


def write_files(folder, count):
    folder.mkdir()
    rows = [
        {"text": one["text"], "speaker": one["speaker"], "at": one["at"].isoformat(), **one["metadata"]}
        for one in chatter.turns(count)
    ]
    (folder / "lines.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "list.json").write_text(json.dumps(rows))
    (folder / "one-chat.json").write_text(json.dumps({"messages": rows, "id": "c"}))
    (folder / "notes.md").write_text("".join(f"{row['text']}\n\n" for row in rows))
    pq.write_table(pa.Table.from_pylist(rows), folder / "table.parquet")
    with (folder / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    write_documents(folder, rows)


def write_documents(folder, rows):
    (folder / "page.html").write_text("".join(f"<p>{html.escape(row['text'])}</p>\n" for row in rows))
    (folder / "cues.srt").write_text(
        "".join(f"{n}\n00:00:01,000 --> 00:00:02,000\n{row['text']}\n\n" for n, row in enumerate(rows))
    )
    head = "From a@example.org Tue Mar 25 12:05:00 2025\nDate: 25 Mar 2025 12:05 +0000\n"
    (folder / "mail.mbox").write_text(
        "".join(f"{head}From: {row['speaker']}\n\n{row['text']}\n\n" for row in rows)
    )
    with zipfile.ZipFile(folder / "lines.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(folder / "lines.jsonl", "lines.jsonl")
    book = workbook({"S": [list(rows[0]), *(list(row.values()) for row in rows)]})
    (folder / "table.xlsx").write_bytes(with_shared_texts(book))
    lines = [row["text"] for row in rows]
    (folder / "pages.pdf").write_bytes(
        pdf(lines[at : at + PAGE_LINES] for at in range(0, len(lines), PAGE_LINES))
    )


def quietly(*arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(said := io.StringIO()):
        return cli.main([str(argument) for argument in arguments]), said.getvalue()


def measure_here(how, path):
    """Prints the seconds, the CPU seconds, and the MB that the process grew by at its peak."""
    process, done = psutil.Process(), threading.Event()
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--dry-run"] if how == "read" else ["--encoder", "lexical"]
        (first := Path(folder, "first.txt")).write_text("This one loads the code.\n")
        quietly("ingest", f"{folder}/first", first, *flags)
        for library in "openpyxl", "pypdf":  # loading them is no part of a file's cost
            importlib.import_module(library)
        sizes = [process.memory_info().rss]

        def watch():
            while not done.wait(0.02):
                sizes.append(process.memory_info().rss)

        threading.Thread(target=watch, daemon=True).start()
        started = time.perf_counter(), time.process_time()
        if how == "json.loads":
            outcome = 0, json.loads(Path(path).read_text())
        else:
            outcome = quietly("ingest", f"{folder}/store", path, *flags)
        seconds = time.perf_counter() - started[0], time.process_time() - started[1]
        done.set()
        peak = max(*sizes, process.memory_info().rss)
    assert outcome[0] == 0, outcome
    print(json.dumps([*seconds, (peak - sizes[0]) / MB]))


def scaling(folder, count):
    sizes = {"small": count, "large": 10 * count}
    for size, records in sizes.items():
        write_files(folder / size, records)
    cases = [("read", path.name) for path in sorted((folder / "small").iterdir())]
    rows = []
    for how, name in [*cases, ("json.loads", "list.json"), ("read and store", "lines.jsonl")]:
        small, large = (
            json.loads(
                subprocess.check_output([sys.executable, __file__, "--one", how, folder / size / name])
            )
            for size in sizes
        )
        megabytes = (folder / "large" / name).stat().st_size / MB
        ratios = large[0] / small[0], large[1] / small[1]
        rows.append([how, name, megabytes, small[0], large[0], *ratios, small[2], large[2]])
    seconds, growth = ([f"{unit}, {records:,}" for records in sizes.values()] for unit in ("s", "MB added"))
    print_table(["what", "file", "MB, larger", *seconds, "ratio", "of CPU time", *growth], rows)


def refusals(folder):
    rows = []
    for case, (name, start, unit) in PAST_A_LIMIT.items():
        (path := folder / name).write_text(start + unit * (100 * MB // len(unit)))
        started = time.perf_counter()
        code, said = quietly("ingest", folder / "never", path)
        assert code == 2, said
        assert "limit of" in said or "levels deep" in said, said
        rows.append([case, time.perf_counter() - started])
        path.unlink()
    print_table(["100 MB past a limit", "s until refused"], rows)


def start_up(folder):
    program = [sys.executable, "-P", "-m", "mnemolog"]
    commands = {
        "python -c 'import numpy, pyarrow.parquet'": [sys.executable, "-c", "import numpy, pyarrow.parquet"]
    }
    commands["mnemolog --version"] = [*program, "--version"]
    (notes := folder / "notes.txt").write_text(
        "".join(f"Note {number} is on rope.\n" for number in range(100))
    )
    for encoder in "lexical", "minilm":
        assert quietly("ingest", folder / encoder, notes, "--encoder", encoder)[0] == 0
        commands[f"mnemolog recall, 100 episodes, {encoder}"] = [*program, "recall", folder / encoder, "rope"]
    rows = []
    for name, command in commands.items():
        runs = [timed(subprocess.run, command, check=True, stdout=subprocess.DEVNULL) for _ in range(6)]
        rows.append([name, percentiles(runs[1:])[0] / 1000])  # the first may compile kernels
    print_table(["whole process", "s, median of 5"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000, help="in the smaller file")
    parser.add_argument("--only", choices=["scaling", "refusals", "start-up"])
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.one:
        measure_here(*given.one)
        return
    parts = {
        "scaling": lambda folder: scaling(folder, given.records),
        "refusals": refusals,
        "start-up": start_up,
    }
    for name in [given.only] if given.only else parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
