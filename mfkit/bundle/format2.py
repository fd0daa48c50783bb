"""Format 2: where each part of a model lies among a bundle's arrays and in its manifest."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import numpy as np

from mfkit.bundle.contents import Contents
from mfkit.bundle.graphs import decode_graph, encode_graph
from mfkit.core.frame import Frame
from mfkit.core.level import Level
from mfkit.core.quantity import Quantity
from mfkit.data.declarations import with_declarations
from mfkit.data.gaps import filled_in
from mfkit.data.geometry.geometry import Geometry
from mfkit.data.inputs import Inputs
from mfkit.data.records import SourceFacts
from mfkit.graph.evaluator import Graph
from mfkit.graph.operations import require
from mfkit.mesh.domain import Domain
from mfkit.mesh.mesh import Mesh
from mfkit.validation import HeldOut

#: By path, an array and the names of its dimensions.
Named = dict[str, tuple[np.ndarray, list[str]]]

_MESH = {"nodes": "node axis", "cells": "cell corner", "cell_types": "cell", "weights": "node", "zones": "node"}
_SOURCE = {"inputs": "run input", "failed": "run", "box": "input end", "declared": "input end"}
_RUNS = {"inputs": "run input", "outputs": "run node", "row": "run", "noise": "run", "group": "run", "kept": "any_node"}
_HELD_OUT = {"fold": "run", "mean": "run node", "std": "run node", "error": "run", "error_hf_only": "run"}


def encode(model: Contents) -> tuple[dict[str, Any], Named]:
    """The manifest and the arrays of `model`."""
    writer, space = _Writer(model), model.space
    manifest = {
        "summary": model.summary,
        "reading": model.reading,
        "inputs": {
            "names": space.names,
            "categories": space.categories,
            **{key: getattr(space, key) for key in ("logs", "integers", "periods", "constraints")},
            **{key: getattr(space, key).tolist() for key in ("low", "high", "active")},
        },
        "sources": [writer.source(source) for source in model.sources],
        "quantities": [writer.quantity(name, quantity) for name, quantity in model.quantities.items()],
        "geometry": {name: writer.geometry(name, each) for name, each in model.geometry.items()},
    }
    return manifest, writer.arrays


def decode(manifest: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Contents:
    """The model that `encode` was given. Anything else raises KeyError, ValueError or the like."""
    reader, entries = _Reader(manifest, arrays), manifest["quantities"]
    quantities = {entry["name"]: reader.quantity(entry) for entry in entries}
    held_out = {entry["name"]: HeldOut(**reader.groups[entry["held_out"]]) for entry in entries if entry["held_out"]}
    sources = tuple(reader.sources.values())
    geometry = {name: reader.geometry(entry) for name, entry in manifest["geometry"].items()}
    return Contents(reader.space, sources, quantities, held_out, manifest["reading"], manifest["summary"], geometry)


def _path(*names: str) -> str:
    """Users' names as a path that zarr takes."""
    return "/".join(quote(name, safe=" ").replace(".", "%2E").replace("__", "%5F%5F") or "%" for name in names)


def _outputs(level: Level, quantity: Quantity) -> np.ndarray:
    """The runs' values (n, m) on their nodes, in the user's units."""
    frame = level.nodal_frame
    outputs = np.empty((len(level), level.mesh.size), (level.y if frame.modes is None else frame.modes).dtype)
    for rows in np.array_split(np.arange(len(level)), 1 + outputs.size // 2**24):
        outputs[rows] = quantity.restore(frame.expand(level.y[rows]))
    if level.filled is not None:
        outputs[level.filled] = np.nan
    return outputs


class _Writer:
    def __init__(self, model: Contents) -> None:
        self.model, self.arrays, self._meshes = model, Named(), dict[bytes, str]()

    def group(self, path: str, dimensions: Mapping[str, str], values: Mapping[str, Any]) -> str:
        for name, names in dimensions.items():
            if values[name] is not None:
                self.arrays[f"{path}/{name}"] = values[name], names.split()
        return path

    def source(self, source: SourceFacts) -> dict[str, Any]:
        plain = {key: getattr(source, key) for key in ("name", "fidelity", "cost", "independent_of", "labels")}
        values = {**vars(source), "inputs": source.codes}
        return {**plain, "path": self.group(_path("sources", source.name), _SOURCE, values)}

    def mesh(self, mesh: Mesh) -> dict[str, Any]:
        digest = hashlib.sha256()
        for name in _MESH:
            if (values := getattr(mesh, name)) is not None:
                digest.update(f"{name} {values.shape}".encode() + values.tobytes())
        path = self._meshes.setdefault(digest.digest(), f"meshes/{len(self._meshes)}")
        return {"size": mesh.size, "path": self.group(path, _MESH, vars(mesh))}

    def geometry(self, name: str, geometry: Geometry) -> dict[str, Any]:
        every = [each.mesh.zones for each in geometry.domains.values() if each.mesh.zones is not None]
        labels, domains = np.unique(np.concatenate(every)) if every else np.empty(0), []
        for source, domain in geometry.domains.items():
            zones = None if domain.mesh.zones is None else np.searchsorted(labels, domain.mesh.zones)
            domains.append(
                {
                    "source": source,
                    "mesh": self.mesh(replace(domain.mesh, zones=zones)),
                    "carrier": domain.carrier and self.mesh(domain.carrier),
                    "path": self.group(_path("geometry", name, source), {"times": "time"}, vars(domain)),
                }
            )
        return {**vars(geometry), "domains": domains, "zones": labels.tolist()}

    def graph(self, path: str, graph: Graph) -> dict[str, Any]:
        description, arrays = encode_graph(graph)
        return {**description, "path": self.group(path, {name: f"{name}_index" for name in arrays}, arrays)}

    def quantity(self, name: str, quantity: Quantity) -> dict[str, Any]:
        path, held_out = _path("quantities", name), self.model.held_out.get(name)
        return {
            "name": name,
            **{key: getattr(quantity, key) for key in ("log", "freedom", "widening")},
            "mesh": self.mesh(quantity.mesh),
            "graph": self.graph(f"{path}/graph", quantity.graph),
            "taps": quantity.taps and self.graph(f"{path}/taps", quantity.taps),
            "runs": [self.runs(f"{path}/runs/{_path(level.name)}", level, quantity) for level in quantity.levels],
            "held_out": held_out and self.group(f"{path}/held_out", _HELD_OUT, vars(held_out)),
        }

    def runs(self, path: str, level: Level, quantity: Quantity) -> dict[str, Any]:
        [source] = (each for each in self.model.sources if each.name == level.name)
        outputs = _outputs(level, quantity) if self.model.has_runs else None
        values = {"inputs": source.codes[level.source_rows], "outputs": outputs, "row": level.source_rows}
        path = self.group(path, _RUNS, {**values, "noise": level.noise, "group": level.groups, "kept": level.kept})
        return {"source": level.name, "exact": level.exact, "mesh": self.mesh(level.mesh), "path": path}


class _Reader:
    def __init__(self, manifest: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self.groups: dict[str, dict[str, np.ndarray]] = {}
        for path, values in arrays.items():
            group, _, name = path.rpartition("/")
            self.groups.setdefault(group, {})[name] = values
        self._stored, inputs = sum(values.size for values in arrays.values()), manifest["inputs"]
        self._has_runs = manifest["summary"].get("has_runs", True)
        categories = {name: tuple(words) for name, words in inputs["categories"].items()}
        low, high, active = (np.array(inputs[key]) for key in ("low", "high", "active"))
        space = Inputs(tuple(inputs["names"]), categories, low, high, active, tuple(inputs["logs"]))
        self.space = with_declarations(space, *map(inputs.get, ("integers", "periods", "constraints")))
        self.sources = {entry["name"]: self.source(entry) for entry in manifest["sources"]}

    def source(self, entry: dict[str, Any]) -> SourceFacts:
        arrays = dict(self.groups[entry["path"]])
        plain = {key: tuple(value) if isinstance(value, list) else value for key, value in entry.items()}
        facts: dict[str, Any] = {"codes": arrays.pop("inputs"), **arrays, **plain}
        del facts["path"]
        return SourceFacts(**facts)

    def mesh(self, entry: dict[str, Any]) -> Mesh:
        return Mesh(entry["size"], **self.groups.get(entry["path"], {}))

    def geometry(self, entry: dict[str, Any]) -> Geometry:
        domains = {}
        for each in entry["domains"]:
            mesh, carrier = self.mesh(each["mesh"]), each["carrier"] and self.mesh(each["carrier"])
            mesh = mesh if mesh.zones is None else replace(mesh, zones=np.array(entry["zones"])[mesh.zones])
            domains[each["source"]] = Domain(mesh, carrier, self.groups.get(each["path"], {}).get("times"))
        span = entry["span"] and (entry["span"][0], entry["span"][1])
        return Geometry(domains, tuple(entry["coordinates"]), entry["units"], entry["motion"], span)

    def graph(self, entry: dict[str, Any], mesh: Mesh, levels: tuple[Level, ...]) -> Graph:
        graph = decode_graph(entry, self.groups.get(entry["path"], {}), self._stored + mesh.size)
        widths = {"u": len(self.space.active)} | {f"run {level.name}": level.mesh.size for level in levels}
        require(all(widths.get(name, width) == width for name, width in graph.inputs.items()), "an input is malformed")
        for name in ("mean", "variance", "error"):
            require(graph.outputs[name].shape in ((None, mesh.size), (1, mesh.size)), f"the output {name} is malformed")
        require(graph.outputs["support"].width == len(levels), "the output support is malformed")
        return graph

    def quantity(self, entry: dict[str, Any]) -> Quantity:
        mesh, levels = self.mesh(entry["mesh"]), tuple(self.level(runs, entry["log"]) for runs in entry["runs"])
        graph = self.graph(entry["graph"], mesh, levels)
        taps = entry["taps"] and self.graph(entry["taps"], levels[0].mesh, levels)
        return Quantity(graph, mesh, levels, float(entry["freedom"]), entry["log"], float(entry["widening"]), taps)

    def level(self, entry: dict[str, Any], log: bool) -> Level:
        """Its coordinates are the values on the nodes."""
        source, arrays, mesh = self.sources[entry["source"]], self.groups[entry["path"]], self.mesh(entry["mesh"])
        u = self.space.unit(arrays["inputs"])
        y, missing = np.empty((len(u), 0)), np.zeros(0, bool)
        if self._has_runs:
            y = np.log(arrays["outputs"]) if log else arrays["outputs"]
            require(y.shape == (len(u), mesh.size), "the runs do not fit their mesh")
            y, missing = filled_in(y, u), np.isnan(y)
            y = y if mesh.weights is None else y * np.sqrt(mesh.weights)
        return Level(
            source.name,
            source.fidelity,
            u,
            y,
            Frame(mesh, np.zeros(mesh.size)),
            **source.extent(self.space),
            noise=arrays.get("noise"),
            exact=entry["exact"],
            groups=arrays.get("group"),
            source_rows=arrays["row"],
            kept=arrays.get("kept"),
            filled=missing if missing.any() else None,
        )
