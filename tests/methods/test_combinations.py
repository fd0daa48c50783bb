"""Every combination of the groups either works or is refused with a choice that does."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from methods.toy_fields import NAMED, QUERIES, fit, source, sources
from numpy.testing import assert_array_equal

import mfkit
from mfkit.config.builder import make_plan
from mfkit.config.composition import choices
from mfkit.data.framing import build_levels
from mfkit.data.study import build_study
from mfkit.io.serialise import flatten, rebuild

FAMILIES = ("single", "corrective", "mapping", "fusion")
REMEDY = r"(?i)\buse\b.*(method|dr|aligner|surrogate|fusion)[.\w]*="


def whole_product():
    """The distinct pipelines over all files of all groups, and the refusals."""
    from mfkit.config.builder import FILLING, _assemble
    from mfkit.config.composition import compose

    files = {group: [compose(((group, name),))[group] for name in choices(group).values()] for group in FILLING}
    pipelines, refusals = set(), set()
    for family, *parts in product(FAMILIES, *files.values()):
        config = dict(zip(files, parts, strict=True), fusion={"name": family}, decomposition={"name": "none"})
        try:
            pipelines.add(_assemble(config).pipeline)
        except mfkit.MfkitError as error:
            refusals.add(str(error))
    return sorted(pipelines, key=repr), refusals
