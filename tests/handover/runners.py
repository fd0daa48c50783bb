"""Running exports as their users do. Each runner gives the mean, the standard deviation and any support of queries."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from mfkit.analysis.fitted import codes_in_box
from mfkit.export.interface import interface_of
from mfkit.export.javascript import javascript_functions

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wmissing-prototypes", "-Werror"]
SANITIZED = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def javascript(graph):
    return f"{javascript_functions([graph])}[0]"


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def run(*words, given=b""):
    done = subprocess.run(list(map(str, words)), input=given, capture_output=True)
    assert done.returncode == 0 and not done.stderr, done.stderr.decode()[:3000]
    return done.stdout


def run_c(source, u, flags=("-O0",)):
    """`source` is a file model.c."""
    program = source.with_name("driver")
    files = [source, Path(__file__).with_name("driver.c")]
    run(tool("gcc"), *STRICT, *flags, f"-I{source.parent}", *files, "-o", program, "-lm", "-pthread")
    rows = np.frombuffer(run(program, len(u), given=np.asarray(u, float).tobytes())).reshape(len(u), -1)
    alone, mean, std = np.split(rows[:, :-1], 3, axis=1)
    np.testing.assert_array_equal(alone, mean)
    return mean, std, rows[:, -1]


def run_onnx(model, u):
    """`model` is a path or the file's bytes."""
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return session.run(None, {"inputs": np.asarray(u, float)})


def run_javascript(text, u):
    """Every output of the function in `text`."""
    script = f"""const model = {text};
        const rows = {json.dumps(np.asarray(u, float).tolist())}.map(model);
        const columns = Object.keys(rows[0]).map((name) => rows.map((row) => Array.from(row[name], String)));
        console.log(JSON.stringify(columns));"""
    return [np.array(each, float) for each in json.loads(run(tool("node"), given=script.encode()))]


def run_fmu(path, u, kind="CoSimulation"):
    """The queries are the inputs at successive times."""
    fmpy = pytest.importorskip("fmpy")
    from fmpy.validation import validate_fmu

    assert validate_fmu(str(path)) == []
    variables = fmpy.read_model_description(str(path)).modelVariables
    inputs = [(each.name, int if each.type == "Integer" else float) for each in variables if each.causality == "input"]
    held = [(time + end, *row) for time, row in enumerate(u) for end in (0, 1)]  # steps, with no ramps between them
    signals = np.array(held, [("time", float), *inputs])
    result = fmpy.simulate_fmu(
        str(path), fmi_type=kind, input=signals, stop_time=len(u), output_interval=0.5, record_events=False
    )
    rows = np.array(result[result["time"] % 1 == 0.5].tolist())[:, 1:]
    return *np.split(rows[:, :-1], 2, axis=1), rows[:, -1]


def queries(model, count=40):
    """Rows at runs, inside the design space and up to half its size outside: as columns, and as programs take them."""
    space, rng = model.space, np.random.default_rng(0)
    shares = np.vstack([rng.random((count, len(space.names))), rng.uniform(-0.5, 1.5, (count, len(space.names)))])
    is_category = [name in space.categories for name in space.names]
    codes = codes_in_box(space, np.c_[space.low, space.high], np.where(is_category, shares % 1, shares), True)
    fixed = space.low == space.high
    codes[-1, fixed] += 1
    columns = space.decode(np.vstack([codes, model.sources[0].codes[:5]]))
    numbers = [
        [space.categories[name].index(word) for word in column] if name in space.categories else column
        for name, column in columns.items()
    ]
    return columns, np.column_stack(numbers).astype(float)


def run_export(model, language, u, folder, only=None, **options):
    if language == "js":
        mean, std, support = run_javascript(javascript(interface_of(model, only).graph), u)
        return mean, std, support[:, 0]
    path = folder / f"model.{language}"
    model.export(path, only=only)
    return {"c": run_c, "onnx": run_onnx, "fmu": run_fmu}[language](path, u, **options)


def difference(model, language, folder, only=None, **options):
    """The largest differences of an export's mean and std from `predict`, over the spread. Its support must be equal.

    The spread is each quantity's RMS deviation over the design space.
    """
    columns, u = queries(model)
    mean, std, *support = run_export(model, language, u, folder, only, **options)
    if support:
        ranked = np.array([None, *(source.name for source in model.sources[::-1])])
        assert ranked[support[0].astype(int)].tolist() == model.support(columns, only).tolist()
    parts = [model.predict(columns, only=name)[: len(u) // 2 - 2] for name in only or model.quantities]
    spread = np.concatenate([np.full(part.shape[1], np.sqrt(np.nanmean(part.var(0)))) for part in parts])
    expected = model.predict(columns, True, only=only)
    np.testing.assert_array_equal(np.isnan([mean, std]), np.isnan(expected), strict=True)
    return np.nanmax(np.abs(np.subtract([mean, std], expected)) / spread, axis=(1, 2))
