"""The published pipelines for fields, their reductions, AMDF's blend, and taps."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from mfkit.bundle.format1.gaussian import ONE
from mfkit.bundle.format1.objects import Stored, rule
from mfkit.bundle.format1.surrogates import NO_RUNS
from mfkit.core.boxes import beyond
from mfkit.core.contract import Runs
from mfkit.core.estimate import Deviations, ErrorTerm, Estimate
from mfkit.core.frame import Frame
from mfkit.core.mixture import mixture, softmax, with_scatter
from mfkit.core.recording import carry
from mfkit.graph.tensor import Values, apply, for_each, side_by_side, total
from mfkit.mesh.mesh import Mesh
from mfkit.mesh.transfer import Transfer


def frame_of(stored: Stored) -> Frame:
    mesh = stored.mesh
    return Frame(Mesh(mesh.size, mesh.nodes, mesh.cells, mesh.weights, mesh.zones), stored.origin, stored.modes)


def transfer_of(stored: Stored) -> Transfer:
    return Transfer(stored.index, stored.weight, stored.distance)


def all_given(runs: Runs, names: Sequence[str]) -> Values:
    """1 if there are fresh runs of all the sources `names`."""
    return reduce(np.multiply, [runs[name].given for name in names]) if runs and names else 0.0


def _propagated(function: Callable[..., Values], estimates: Sequence[Estimate]) -> Estimate:
    """`function` of the means, and its scatter over 16 fixed pairs of draws."""
    mean, draws = function(*(each.mean for each in estimates)), []
    if not any(each.errors for each in estimates):
        return Estimate(mean)
    for i, each in enumerate(estimates):
        halves = []
        for j, term in enumerate(each.errors):
            size = term.size(each.mean.shape[1])
            blocks = np.random.default_rng((i, j)).standard_normal((size // 16 + 1, 16, 16))
            halves.append(4 * np.linalg.qr(blocks)[0].reshape(-1, 16)[:size].T[:, None])
        errors = [total([term.draw(z[k]) for term, z in zip(each.errors, halves, strict=True)]) for k in range(16)]
        draws.append([each.mean + error for error in errors] + [each.mean - error for error in errors])
    values = for_each(function, list(zip(*draws, strict=True)))
    return Estimate(mean, (Deviations(tuple((value - mean) / 32**0.5 for value in values)),))


@rule("GaussianMap")
def _gaussian_map(m: Stored, x: Values) -> Values:
    metric = m.gamma**0.5 * np.eye(x.shape[1])
    return apply("kernel", x, m.centres, metric, family="squared_exponential") @ m.weights + m.offset


@rule("GeodesicMap")
def _geodesic_map(m: Stored, x: Values) -> Values:
    return -0.5 * apply("geodesic", x, m.snapshots, m.paths, count=m.count) ** 2 @ m.weights + m.offset


@rule("LocalMap")
def _local_map(m: Stored, x: Values) -> Values:
    return apply("neighbour_weights", x, m.points, count=m.count) @ m.values


def encode(codec: Stored, y: Values) -> Values:
    if codec.kind == "ChartCodec":
        return codec.forward(encode(codec.basis, y) / codec.size)
    if codec.kind == "IdentityCodec":
        return y
    return (y - codec.mean) @ (codec.inverse if codec.kind == "GappyBlock" else codec.modes.T)


def _decode(codec: Stored, latent: Estimate) -> Estimate:
    if codec.kind != "ChartCodec":
        return latent if codec.kind == "IdentityCodec" else latent.through(codec.modes, codec.mean)
    scores = _propagated(codec.backward, [latent]) + Estimate(0.0, (ErrorTerm(ONE, codec.missed),))
    return scores.through(codec.size * codec.basis.modes, codec.basis.mean)


@rule("Decoded")
def _decoded(p: Stored, u: Values, runs: Runs) -> Estimate:
    latent = p.surrogate(u, runs if p.encodes_runs else NO_RUNS)
    field = _decode(p.codec, latent)
    if p.codec.kind == "ChartCodec" and p.encodes_runs and runs:
        # With no emulator in play its term is absent, and the other terms take other fixed draws.
        fresh = _decode(p.codec, replace(latent, errors=latent.errors[1:]))
        field = fresh.where(all_given(runs, list(p.surrogate.emulators)), field)
    return field + p.residual(u, NO_RUNS)


@rule("BasisAverage")
def _average(p: Stored, u: Values, runs: Runs) -> Estimate:
    return mixture([member(u, runs) for member in p.members], [1 / len(p.members)] * len(p.members))


@rule("CorrectedField")
def _corrected(p: Stored, u: Values, runs: Runs) -> Estimate:
    estimate = p.emulator(u, NO_RUNS)
    for source, correction in reversed(p.corrections.items()):
        if run := runs.get(source):
            fresh = Estimate(run.common, nodal=None if run.rest is None else Estimate(run.rest))
            estimate = fresh.where(run.given, estimate)
        estimate = correction(u, NO_RUNS) + estimate
    return estimate


@rule("MappedLatents")
def _mapped(p: Stored, u: Values, runs: Runs) -> Estimate:
    def mapped(*fields: Values) -> Estimate:
        latents = [encode(codec, values) for codec, values in zip(p.codecs, fields, strict=True)]
        if p.regression is None:
            return Estimate(total(latents))
        x = side_by_side(latents)
        return p.regression.model(((x if x.shape[1] else 0 * ONE) - p.regression.low) / p.regression.span, NO_RUNS)

    fields = []
    for source, emulator in p.emulators.items():
        field, run = emulator(u, NO_RUNS), runs.get(source)
        fields.append(Estimate(run.common if p.common else run.y).where(run.given, field) if run else field)
    moved = _propagated(lambda *values: mapped(*values).mean, fields)
    return Estimate(moved.mean, moved.errors + mapped(*(each.mean for each in fields)).errors)


@rule("Blend")
def _blend(p: Stored, u: Values, runs: Runs) -> Estimate:
    table: dict[int, Values] = {-1: 0.0}
    for column, intervals in enumerate(p.cells.axes):
        reached: dict[int, Values] = {}
        for low, high, mask in intervals:
            step = beyond(u[:, [column]], low, high) ** 2
            for cover, so_far in table.items():
                key = cover & mask
                reached[key] = np.minimum(reached[key], so_far + step) if key in reached else so_far + step
        table = reached
    squared = side_by_side([reduce(np.minimum, [table[key] for key in each.region.sets]) for each in p.locals])
    trust = np.log([p.fidelities[each.region.target] for each in p.locals])
    shares = softmax(p.power * trust - squared / (2 * p.length**2))
    weights = [shares[:, [index]] for index in range(len(p.locals))]
    parts = [
        each.model(u, runs) + Estimate(0.0, tuple(ErrorTerm(bias.variance, bias.directions) for bias in each.bias))
        for each in p.locals
    ]
    blended = reduce(Estimate.__add__, (part.scaled(w, w) for part, w in zip(parts, weights, strict=True)))
    if p.beyond is not None:
        fading, void = np.exp(-squared.min(1, keepdims=True) / (2 * p.length**2)), p.beyond(u, NO_RUNS)
        blended = replace(blended, mean=fading * blended.mean + (1 - fading) * void.mean)
        parts, weights = [*parts, void], [*weights, 1 - fading]
    return replace(with_scatter(replace(blended, nodal=None), parts, weights), nodal=blended.nodal)


@rule("Tapped")
def _tapped(p: Stored, u: Values, runs: Runs) -> Estimate:
    field, taps = p.field(u, NO_RUNS), p.taps(u, NO_RUNS).on_nodes(frame_of(p.taps_frame))
    (rank, count), rest = p.probed.shape, field.nodal or Estimate(0.0)
    misfit = taps.mean - carry(transfer_of(p.probe), p.field_frame.origin[None] + rest.mean)
    at_taps = Estimate(misfit, (ErrorTerm(taps.variance()),)).through(np.eye(count, rank + count, rank))
    between = Estimate(0 * ONE, (Deviations((np.sqrt(p.between[None]),)),))
    return replace(field.through(np.hstack([np.eye(rank), -p.probed])) + at_taps, nodal=rest + between)
