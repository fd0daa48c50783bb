"""F-MFPCA-AR1 and `auto` beside SMT and OpenMDAO: CPU time on one thread, and test error.

python benchmarks/fit_fields.py NACA0015_FOLDER
"""

import sys
from functools import partial
from pathlib import Path

import peers
import problems

import mfkit


def compare(name: str, problem: problems.Problem) -> None:
    fit = partial(mfkit.fit, [problem.hf, problem.lf])
    ours, model = peers.timed(lambda: fit("F-MFPCA-AR1", ["validation=none"]), repeats=5)
    rows = [("mfkit F-MFPCA-AR1", ours, model.predict)]
    for label, peer in (("SMT MFK", peers.smt_fields), ("OpenMDAO", peers.openmdao_fields)):
        rows.append((label, *peers.timed(partial(peer, problem.hf, problem.lf))))
    seconds, model = peers.timed(fit)
    rows.append(("mfkit auto, validated", seconds, model.predict))
    print(name)
    for label, seconds, predict in rows:
        error = problem.error(predict(problem.inputs))
        print(f"  {label:22} {seconds:8.3f} s  {seconds / ours:7.1f} times the first  e_norm {error:.4f}", flush=True)


if __name__ == "__main__":
    import openmdao.surrogate_models.multifi_cokriging  # noqa: F401  (imports are not timed)
    import smt.applications  # noqa: F401

    compare("NACA 0015, 25+125 runs", problems.stored(Path(sys.argv[1]), 25, 125))
    compare("Free fall, 40+400 runs", problems.free_fall(40, 400))
