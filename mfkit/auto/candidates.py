"""The links that are tried on a source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mfkit.auto.link import Cheaper, FittedLink, Link, mode_noise, noise_of
from mfkit.auto.logarithm import Logarithm
from mfkit.core.level import Level
from mfkit.core.reuse import fitted_once
from mfkit.errors import MfkitError
from mfkit.gp.geometry import Geometry, learn_geometry


@dataclass(frozen=True, eq=False)
class Search:
    """Fitted `links` without cheaper sources, with the `logarithm` that they model and any `geometry` they found."""

    logarithm: Logarithm | None
    geometry: Geometry | None
    links: tuple[FittedLink, ...]


@dataclass(frozen=True)
class Candidates:
    """The settings that fields and scalars share.

    links: the candidates that draw on a cheaper source.
    alone: the candidates that do not.
    ridges: the most oblique directions to look for among the inputs.
    most_runs: in a source with more runs, this many serve as inducing points for all.
    """

    links: tuple[Link, ...] = ()
    alone: tuple[Link, ...] = ()
    ridges: int = 3
    most_runs: int = 1200

    def __post_init__(self) -> None:
        if not self.alone or self.ridges < 0 or self.most_runs < 3:
            raise MfkitError("`alone` needs a link, `ridges` must be at least 0, and `most_runs` at least 3.")

    def linked(self, level: Level, cheaper: Mapping[str, Cheaper], logarithm: Logarithm | None) -> list[FittedLink]:
        """Each of `links` from the `cheaper` sources. A difference needs a field that can be carried to this mesh."""
        carried = any(each.known.field is not None for each in cheaper.values())
        links = dict.fromkeys(link if carried else replace(link, difference=False) for link in self.links)
        return [link.fit(level, cheaper, logarithm) for link in links if link.suits(level)]

    def unlinked(self, level: Level, logarithm: Logarithm | None) -> tuple[FittedLink, ...]:
        """Each of `alone`. A fold's baseline without the cheap sources needs these too, so they are fitted once."""
        return fitted_once((self, "alone", logarithm), level, lambda e: self.searched(e, self.alone, logarithm)).links

    def searched(self, level: Level, links: Sequence[Link], logarithm: Logarithm | None) -> Search:
        """These `links` without cheaper sources, after one search for the level's geometry if any of them needs it."""
        if all(link.geometry != "own" for link in links):
            return Search(logarithm, None, tuple(link.fit(level, {}, logarithm) for link in links))
        modelled = level if logarithm is None else logarithm.of(level)
        geometry, gp = learn_geometry(modelled, noise_of(level), mode_noise(modelled), self.ridges)
        return Search(
            logarithm, geometry, tuple(link.fit(level, {}, logarithm, (geometry, gp.theta)) for link in links)
        )
