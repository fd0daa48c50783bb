"""Design problems with a cheap and an expensive solver, for benchmarks/optimise.py. Inputs lie in the unit cube."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from skfem import Basis, BilinearForm, ElementQuad1, ElementQuad2, ElementVector, LinearForm, MeshQuad, condense, solve
from skfem.helpers import dot, grad
from skfem.models.elasticity import linear_elasticity

from mfkit.problems import analytic

Solver = Callable[[np.ndarray], tuple[float, ...]]


@dataclass(frozen=True)
class Problem:
    """A solver takes one design. It returns the objective to minimise, and then any values that must not exceed 0."""

    inputs: int
    expensive: Solver
    cheap: Solver


def of_rows(function: Callable[[np.ndarray], np.ndarray]) -> Solver:
    return lambda x: (float(function(x[None])[0]),)


def currin(x: np.ndarray) -> tuple[float]:
    """Minus Currin's exponential function."""
    ratio = np.polyval([2300, 1900, 2092, 60], x[0]) / np.polyval([100, 500, 4, 20], x[0])
    return (float(ratio * np.expm1(-0.5 / max(x[1], 1e-9))),)


def blurred_currin(x: np.ndarray) -> tuple[float]:
    """Its usual cheap form: the mean over four points nearby."""
    return (float(np.mean([currin(x + np.array([a, b])) for a in (-0.05, 0.05) for b in (-0.05, 0.05)])),)


def hartmann(x: np.ndarray, shift: float = 0.0) -> tuple[float]:
    """Hartmann's function of three inputs. The cheap form has other depths, and its wells lie a little to one side."""
    rates = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    wells = np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]) / 1e4
    depths = np.array([1, 1.2, 3, 3.2]) + shift * np.array([0.02, -0.02, -0.2, 0.2])
    return (float(-depths @ np.exp(-(rates * (x - wells - 0.02 * shift) ** 2).sum(1))),)


def gano(x: np.ndarray, shift: float = 0.0) -> tuple[float, float]:
    """The constrained problem of Gano et al. (2005)."""
    a, b = 0.1 + 9.9 * x
    objective = 4 * (a + 0.1 * shift) ** 2 + (b - 0.1 * shift) ** 3 + a * b + 0.1 * shift
    return objective, 1 / a + 1 / (b + 0.1 * shift) - 2 - 0.001 * shift


def bracket(x: np.ndarray, fine: bool = True) -> tuple[float, float]:
    """Finite elements: the area of a cantilever with three free heights, whose tip may sag by 250 at most."""
    heights = 0.3 + 0.9 * x
    mesh = MeshQuad.init_tensor(np.linspace(0, 4, 13 if fine else 7), np.linspace(-0.5, 0.5, 3))
    along, across = mesh.p
    mesh = MeshQuad(np.array([along, across * np.interp(along, [0, 2, 4], heights)]), mesh.t)
    basis = Basis(mesh, ElementVector(ElementQuad2() if fine else ElementQuad1()))
    load, tip = basis.zeros(), basis.get_dofs(lambda p: p[0] > 3.999).all("u^2")
    load[tip] = 1 / len(tip)
    stiffness = linear_elasticity(0.66, 0.77).assemble(basis)
    sag = load @ solve(*condense(stiffness, load, D=basis.get_dofs(lambda p: p[0] < 0.001)))
    return float(heights @ [1, 2, 1]), float(sag / 250 - 1)


def cooler(x: np.ndarray, fine: bool = True) -> tuple[float]:
    """Finite elements: the peak temperature of a board with three chips, by the place of its cooler."""
    lines = np.linspace(0, 1, 13 if fine else 6)
    basis = Basis(MeshQuad.init_tensor(lines, lines), ElementQuad2() if fine else ElementQuad1())

    def patch(points: np.ndarray, centre: np.ndarray, size: float) -> np.ndarray:
        return np.exp(-((points[0] - centre[0]) ** 2 + (points[1] - centre[1]) ** 2) / size**2)

    chips = {(0.2, 0.25): 60, (0.8, 0.35): 45, (0.55, 0.85): 50}
    losses = BilinearForm(lambda u, v, w: dot(grad(u), grad(v)) + (0.5 + 300 * patch(w.x, x, 0.15)) * u * v)
    heat = LinearForm(lambda v, w: sum(power * patch(w.x, at, 0.12) for at, power in chips.items()) * v)
    return (float(solve(losses.assemble(basis), heat.assemble(basis)).max()),)


PROBLEMS = {
    "forrester": Problem(1, of_rows(analytic.forrester), of_rows(analytic.forrester_tilted)),
    "currin": Problem(2, currin, blurred_currin),
    "hartmann": Problem(3, hartmann, lambda x: hartmann(x, 1.0)),
    "gano": Problem(2, gano, lambda x: gano(x, 1.0)),
    "bracket": Problem(3, bracket, lambda x: bracket(x, fine=False)),
    "cooler": Problem(2, cooler, lambda x: cooler(x, fine=False)),
}
