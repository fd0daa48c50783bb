"""From one quantity's records on their nodes to levels in small coordinates."""

from collections.abc import Sequence
from dataclasses import replace

from mfkit.core.frame import build_frame
from mfkit.core.level import Level
from mfkit.data.inputs import Inputs
from mfkit.data.records import Record
from mfkit.errors import MfkitError
from mfkit.mesh.mesh import Mesh
from mfkit.mesh.transfer import Transfer, build_transfer


def build_levels(records: Sequence[Record], inputs: Inputs, common_mesh: bool, kind: str = "nearest") -> list[Level]:
    """A level for each record. With `common_mesh` the target's frame spans every source that can be carried to its
    mesh, by a transfer of that `kind`; sources on that very mesh then share the frame."""
    mesh = records[0].mesh
    joined: dict[int, Transfer | None] = {0: None}
    apart: dict[int, str] = {}
    for index, record in enumerate(records[1:], 1):
        if mesh.matches(record.mesh):
            if common_mesh or mesh.size == 1:
                joined[index] = None
        elif common_mesh and _relatable(record.mesh, mesh):
            try:
                joined[index] = build_transfer(record.mesh, mesh, kind)
            except MfkitError as error:
                apart[index] = str(error)
    target, shared = build_frame(mesh, [replace(records[i].snapshots, transfer=way) for i, way in joined.items()])
    common = dict(zip(joined, shared, strict=True))

    levels = []
    for index, record in enumerate(records):
        if index in joined and joined[index] is None:
            frame, y = target, common[index]
        else:
            frame, (y,) = build_frame(record.mesh, [record.snapshots])
        source = record.source
        levels.append(
            Level(
                source.name,
                source.fidelity,
                record.u,
                y,
                frame,
                common.get(index),
                joined.get(index),
                **source.extent(inputs),
                noise=record.noise,
                exact=record.exact,
                groups=record.groups,
                apart=apart.get(index),
                source_rows=record.rows,
                kept=record.kept,
                filled=record.filled,
                gradients=record.gradients,
            )
        )
    return levels


def _relatable(a: Mesh, b: Mesh) -> bool:
    return a.nodes is not None and b.nodes is not None and a.nodes.shape[1] == b.nodes.shape[1]
