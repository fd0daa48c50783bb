"""The designs that can be built: within a box, whole where they must be, and keeping linear relations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfkit.analysis.fitted import codes_in_box
from mfkit.data.inputs import Inputs
from mfkit.data.records import SourceFacts
from mfkit.data.relations import Relation
from mfkit.errors import MfkitError

_TYPED = 1e-3  # share of its range by which a design with few digits may miss an equation
_SWEEPS = 100


@dataclass(frozen=True, eq=False)
class Region:
    """Codes in `box` (c, 2) that keep the `relations`. Equations are solved for inputs in `last` only if need be."""

    space: Inputs
    box: np.ndarray
    relations: tuple[Relation, ...] = ()
    last: tuple[str, ...] = ()

    def filling(self, shares: np.ndarray, rng: np.random.Generator, on_faces: float = 0.0) -> np.ndarray:
        """Designs that fill the region, from points (n, inputs) that fill the unit cube. There may be fewer than n.

        The share `on_faces` of them only move as far as the relations demand, which leaves many on the boundary.
        """
        codes = codes_in_box(self.space, self.box, shares, by_ratios=True)
        if self.relations:
            codes, first = self._projected(codes, self._spans), int(on_faces * len(codes))
            codes[first:] = self._walked(codes[first:], rng)
        codes = self.nearest(codes)
        return codes[self.holds(codes)]

    def require(self, designs: np.ndarray) -> np.ndarray:
        """The `designs` that were found in the region, if there are any."""
        if not len(designs):
            texts = " and ".join(f"'{text}'" for text in dict.fromkeys(each.text for each in self.relations))
            raise MfkitError(f"No design within the ranges keeps {texts or 'the `integers` whole'}. Loosen them.")
        return designs

    def nearest(self, codes: np.ndarray) -> np.ndarray:
        """Designs (n, c) near the `codes`, with few enough digits to type. Some may still fail `holds`."""
        codes, whole = self._projected(codes, self._spans), self._whole
        for name in self.space.categories:
            codes[:, self.space.slices[name]] = self.space.code(name, self.space.decode(codes)[name], "a design")
        codes[:, whole] = codes[:, whole].round().clip(np.ceil(self.box[whole, 0]), np.floor(self.box[whole, 1]))
        codes = self._projected(codes, np.where(whole, 0.0, self._spans))
        return self.solved(np.where(whole, codes, self._typed(codes))) + 0.0

    def holds(self, codes: np.ndarray) -> np.ndarray:
        """Which rows (n,) are in the region."""
        whole = codes[:, self._whole]
        return inside(self.box, codes) & (np.abs(whole - whole.round()) < 1e-9).all(1) & self.keeps_relations(codes)

    def keeps_relations(self, codes: np.ndarray) -> np.ndarray:
        """Which of the `codes` (..., c) keep the relations, with the `dependent` inputs in their ranges."""
        factors, bounds, is_equation = self._system
        excess, size = codes @ factors.T - bounds, np.abs(factors) @ self._spans
        slack = np.where(is_equation, _TYPED, 1e-9) * size + 1e-12 * np.abs(bounds)
        kept = (np.where(is_equation, np.abs(excess), excess) <= slack).all(-1)
        return kept & inside(self.box[self._pivots], codes[..., self._pivots])

    @cached_property
    def dependent(self) -> list[str]:
        """The inputs that follow from the others by the equations."""
        return [name for name, part in self.space.slices.items() if part.start in self._pivots]

    def solved(self, codes: np.ndarray) -> np.ndarray:
        """The `codes` (..., c) with the `dependent` inputs set so that the equations hold."""
        if not len(pivots := self._pivots):
            return codes
        factors, bounds, is_equation = self._system
        codes = codes.copy()
        codes[..., pivots] = 0
        exact = (bounds - codes @ factors.T)[..., is_equation] @ np.linalg.pinv(factors[is_equation][:, pivots]).T
        for pivot, values in zip(pivots, np.moveaxis(exact, -1, 0), strict=True):
            codes[..., pivot] = values.round(_decimals(self._spans[pivot]) + 8)
        return codes

    @cached_property
    def _spans(self) -> np.ndarray:
        return np.ptp(self.box, axis=1)

    @cached_property
    def _whole(self) -> np.ndarray:
        return self._columns(self.space.integers)

    def _columns(self, names: Sequence[str]) -> np.ndarray:
        return np.isin(np.arange(len(self.box)), [self.space.slices[name].start for name in names])

    @cached_property
    def _system(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The relations' factors (k, c) and bounds (k,), and which are equations."""
        factors = np.reshape([self.space.factors(each) for each in self.relations], (-1, len(self.box)))
        is_equation = np.array([each.is_equation for each in self.relations], bool)
        return factors, np.array([each.bound for each in self.relations]), is_equation

    @cached_property
    def _pivots(self) -> np.ndarray:
        """The columns that the equations are solved for: those that weigh most in them, and whole ones last."""
        from scipy.linalg import qr

        factors, _, is_equation = self._system
        scaled = factors[is_equation] * self._spans
        if not scaled.any():
            return np.empty(0, int)
        scaled /= np.linalg.norm(scaled, axis=1, keepdims=True) + 1e-300
        order = qr(scaled * np.where(self._whole | self._columns(self.last), 1e-4, 1), pivoting=True)[2]
        return order[: np.linalg.matrix_rank(scaled, _TYPED)]

    def _typed(self, codes: np.ndarray) -> np.ndarray:
        """To a thousandth of the size of the box or finer, or to four digits for an input that spans decades."""
        columns = [
            [float(f"{value:.4g}") for value in column] if is_log else column.round(_decimals(span))
            for column, span, is_log in zip(codes.T, self._spans, self._columns(self.space.logs), strict=True)
        ]
        return np.column_stack(columns).clip(*self.box.T)

    def _projected(self, codes: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """The `codes` moved onto each relation in turn until all hold, each column in proportion to `spans` (c,).

        They stay inside an inequality of several inputs by as much as rounding may move them.
        """
        low, high = self.box.T
        codes, rounding = codes.clip(low, high), np.where(self._whole, 0.0, 5e-4 * self._spans)
        for _ in range(_SWEEPS if self.relations else 0):
            before = codes
            for factors, bound, is_equation in zip(*self._system, strict=True):
                excess = codes @ factors - bound
                margin = np.abs(factors) @ rounding if np.count_nonzero(factors) > 1 else 0.0
                excess = excess if is_equation else np.maximum(excess + margin, 0)
                pull = -np.sign(excess)[:, None] * factors * spans**2
                pull = np.where(np.where(pull < 0, codes > low, codes < high), pull, 0.0)
                reach = np.abs(excess) / np.maximum(np.abs(pull @ factors), 1e-200)
                codes = (codes + pull * reach[:, None]).clip(low, high)
            if (np.abs(codes - before) <= 1e-6 * spans).all():
                break
        return codes

    def _walked(self, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Hit and run (Smith 1984): random steps along chords make the related columns uniform over the region."""
        from scipy.linalg import null_space

        factors, bounds, is_equation = self._system
        moving = np.eye(len(self.box))[factors.any(0) & (self._spans > 0)]
        scaled = (factors[is_equation] * self._spans) @ moving.T
        scaled /= np.linalg.norm(scaled, axis=1, keepdims=True) + 1e-300
        axes = null_space(scaled, _TYPED).T @ moving * self._spans if len(scaled) else moving * self._spans
        walls = np.vstack([factors[~is_equation], moving, -moving])
        limits = np.r_[bounds[~is_equation], moving @ self.box[:, 1], -moving @ self.box[:, 0]]
        codes = np.where(moving.any(0), (codes + codes.mean(0)) / 2, codes)
        for _ in range(min(20 * len(axes), 300)):
            directions = rng.standard_normal((len(codes), len(axes))) @ axes
            room, speeds = np.maximum(limits - codes @ walls.T, 0), directions @ walls.T
            forward, back = ((room / np.maximum(sign * speeds, 1e-200)).min(1) for sign in (1, -1))
            codes = codes + rng.uniform(-back, forward)[:, None] * directions
        return codes


def inside(box: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Which of the `codes` (..., c) lie in `box`."""
    slack = 1e-12 * np.abs(box).max(1)
    return ((codes >= box[:, 0] - slack) & (codes <= box[:, 1] + slack)).all(-1)


def _decimals(span: float) -> int:
    return 3 - int(np.floor(np.log10(span))) if span > 0 else 0


def kept_by_runs(space: Inputs, sources: Sequence[SourceFacts]) -> list[Relation]:
    """The equations between numeric inputs that all runs keep, to the digits with which runs are usually written."""
    from scipy.linalg import qr

    names = [name for name in space.names if name in space.owners and name not in space.categories]
    complete = [source.codes for source in sources if not source.independent_of]
    if len(names) < 2 or not complete:
        return []
    runs = np.unique(np.vstack(complete)[:, [space.slices[name].start for name in names]], axis=0)
    spans = np.ptp(runs, axis=0)
    if len(runs) < len(names) + 2 or not spans.all():
        return []
    _, singular, directions = np.linalg.svd((runs - runs.mean(0)) / spans, full_matrices=False)
    normals = directions[singular < _TYPED * len(runs) ** 0.5]
    if not len(normals):
        return []
    # Each equation is solved for an input of its own, so that its factors are the simple ones that the user knows.
    pivots = qr(normals, pivoting=True)[2][: len(normals)]
    rows = np.linalg.solve(normals[:, pivots], normals)
    rows = np.where(np.abs(rows) < 3 * _TYPED, 0.0, rows) * spans[pivots, None] / spans
    return [_simplest(names, runs, row) for row in rows]


def _simplest(names: list[str], runs: np.ndarray, factors: np.ndarray) -> Relation:
    """The equation with the fewest digits that the `runs` keep about as well as that with these `factors`."""
    allowed = 2 * np.std(runs @ factors) + 1e-10 * np.abs(factors) @ np.ptp(runs, axis=0)
    for digits in range(1, 17):
        short = np.array([float(f"{each:.{digits}g}") for each in factors])
        bound = float(f"{(runs @ short).mean():.{digits}g}") if abs((runs @ short).mean()) > allowed else 0.0
        if np.sqrt(np.mean((runs @ short - bound) ** 2)) <= allowed:
            break
    terms = {name: float(factor) for name, factor in zip(names, short, strict=True) if factor}
    text = " + ".join(name if factor == 1 else f"{factor:g} * {name}" for name, factor in terms.items())
    return Relation(f"{text} == {bound:g}", terms, bound, is_equation=True)
