"""Rows for the commands. Each runs in a new process, as does the script beside it."""

from PIL import Image
from rows import Calls, as_igraph, mesh, nodes, pixels, row

import graphseg as gs

COMMAND = "from graphseg.cli import main; sys.exit(main())"


def _script(call):
    return f"import graphseg as gs; file = sys.argv[1]; {call}"


def _on_the_photo(command, call):
    @row(f"graphseg {command}", "a script of its call")
    def _(inputs):
        Image.fromarray(inputs.photo).save(file := inputs.folder / "photo.png")
        ours = [COMMAND, command, file, "-o", inputs.folder / "result.png", "--overwrite"]
        return Calls(pixels(inputs.photo), ours, [_script(f"{call}(gs.read_image(file))"), file])


_on_the_photo("figure", "gs.figure_ground")
_on_the_photo("segment", "gs.segment")


@row("graphseg partition", "a script of its call")
def _(inputs):
    graph = mesh(inputs.pick(300, 5000))
    as_igraph(graph).write_edgelist(file := str(inputs.folder / "mesh.txt"))
    script = _script("gs.partition(gs.read_graph(file), 8)")
    return Calls(nodes(graph), [COMMAND, "partition", file, "-k", 8], [script, file])


@row("graphseg maxflow", "a script of igraph's")
def _(inputs):
    graph, file = inputs.network, str(inputs.folder / "network.max")
    arcs = as_igraph(graph).as_directed()
    arcs.write_dimacs(file, *graph.degrees.argsort()[-2:].tolist(), [1] * arcs.ecount())
    script = (
        "import igraph; graph = igraph.Graph.Read_DIMACS(sys.argv[1], directed=True); "
        "graph.maxflow_value(graph['source'], graph['target'], 'capacity')"
    )
    return Calls(nodes(graph), [COMMAND, "maxflow", file], [script, file])


@row("graphseg verify", "a script that solves")
def _(inputs):
    graph = mesh(inputs.pick(200, 1000))
    gs.minimize(gs.costs.ncut(), graph).save(file := inputs.folder / "proof.npz")
    script = _script("gs.minimize(gs.costs.ncut(), gs.load(file).graph)")
    return Calls(nodes(graph), [COMMAND, "verify", file], [script, file])
