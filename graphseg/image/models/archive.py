"""The one store of weights: a NumPy archive of plain arrays, with a format version."""

import contextlib
import io
import os
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path

import numpy as np

from graphseg._archives import write_arrays
from graphseg._arrays import Array
from graphseg.image.models.network import Network

#: The folder of the weights that come with graphseg.
SHIPPED = Path(str(resources.files("graphseg.image.models")))


def write_archive(
    path: str | os.PathLike[str], version: int, parts: Mapping[str, Array | Network]
) -> None:
    """Write a whole archive, or leave the old file as it was. Layer i of a network is "name.i"."""
    arrays = {"version": np.array(version)}
    for name, part in parts.items():
        if isinstance(part, Network):
            arrays |= {f"{name}.{depth}": layer for depth, layer in enumerate(part.layers)}
        else:
            arrays[name] = part
    write_arrays(path, arrays, "a model")


@contextlib.contextmanager
def open_archive(path: str | os.PathLike[str], *versions: int) -> Iterator[Mapping[str, Array]]:
    """Give an archive's arrays, and name the file in any error. Nothing in the file is run."""
    file = io.BytesIO(Path(path).read_bytes())
    try:
        with np.lib.npyio.NpzFile(file) as archive:
            damaged = None if archive.zip is None else archive.zip.testzip()
            if damaged:
                raise ValueError(f"{damaged} is damaged")
            if int(archive["version"]) not in versions:
                known = " or ".join(map(str, versions))
                raise ValueError(f"its format is version {archive['version']}, not {known}")
            yield archive
    except Exception as error:  # zipfile and NumPy meet damage with errors of a dozen types
        raise ValueError(f"{path} is not a model that this graphseg can read: {error}") from error


def read_network(arrays: Mapping[str, Array], name: str, n_features: int) -> Network:
    """Assemble a network from its layers, and check that it takes `n_features`."""
    depth = sum(key.startswith(f"{name}.") for key in arrays)
    network = Network(arrays[f"{name}.{layer}"] for layer in range(depth))
    if network.n_features != n_features:
        raise ValueError(f"{name} takes {network.n_features} features, not {n_features}")
    return network
