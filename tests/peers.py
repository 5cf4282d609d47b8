#!/usr/bin/env python3
"""Compares `linkcast score` and `stats` with NetworkX, NetworKit, NumPy and `powerlaw`.

    peers.py LINKCAST GRAPH...

A graph is a connected edge list of at most a few thousand nodes.
"""

import itertools
import json
import random
import subprocess
import sys
import tempfile

import networkit as nk
import networkx as nx
import numpy as np
import powerlaw

PAIRS = 3000


def records(*command):
    output = subprocess.run([*command, "--json", "--log", "warn"], check=True, stdout=subprocess.PIPE)
    return [json.loads(line) for line in output.stdout.splitlines()]


def expect(name, found, wanted, tolerance):
    error = np.max(np.abs(np.subtract(found, wanted)) / np.maximum(np.abs(wanted), 1e-3))
    print(f"  {name:18} {error:.0e}")
    if not error <= tolerance:
        sys.exit(f"{name} differs")


def outside_scores(graph, events, pairs):
    """Each measure's scores of `pairs`, whose nodes are numbered from 0."""
    size, (a, b) = len(graph), np.transpose(pairs)
    links = nx.to_numpy_array(graph, range(size))
    degree, identity = links.sum(axis=1), np.eye(size)
    walk = links / degree[:, None]
    stationary = degree / degree.sum()
    fundamental = np.linalg.inv(identity - walk + stationary)
    hitting = (np.diag(fundamental) - fundamental) / stationary
    normed = hitting * stationary
    ranks = {
        root: nx.pagerank(graph, 0.85, {root: 1}, max_iter=1000, tol=1e-15) for root in graph
    }
    simrank = nx.simrank_similarity(graph, importance_factor=0.8, tolerance=1e-10)
    resistance = nx.resistance_distance(graph)
    measure = nk.linkprediction.NeighborsMeasureIndex(kit := nk.nxadapter.nx2nk(graph))
    common = nk.linkprediction.CommonNeighborsIndex(kit)

    def third(triples):
        return [score for _, _, score in triples]

    return {
        "cn": [common.run(*pair) for pair in pairs],
        "aa": third(nx.adamic_adar_index(graph, pairs)),
        "ra": third(nx.resource_allocation_index(graph, pairs)),
        "jaccard": third(nx.jaccard_coefficient(graph, pairs)),
        "pa": third(nx.preferential_attachment(graph, pairs)),
        "friends": [measure.run(*pair) for pair in pairs],
        "distance": [-nx.shortest_path_length(graph, *pair) for pair in pairs],
        "katz": np.linalg.inv(identity - 0.005 * links)[a, b],
        "katz_weighted": np.linalg.inv(identity - 0.005 * events)[a, b],
        "pagerank": [ranks[a][b] + ranks[b][a] for a, b in pairs],
        "hitting": -hitting[a, b],
        "commute": [-degree.sum() * resistance[a][b] for a, b in pairs],
        "hitting_normed": -normed[a, b],
        "commute_normed": -(normed + normed.T)[a, b],
        "simrank": [simrank[a][b] for a, b in pairs],
    }


def compare(linkcast, path):
    rows = [row for row in np.loadtxt(path, dtype=str, usecols=(0, 1)) if row[0] != row[1]]
    names, ends = np.unique(rows, return_inverse=True)
    ends = ends.reshape(-1, 2).tolist()
    graph = nx.empty_graph(len(names))
    graph.add_edges_from(ends)
    events = nx.to_numpy_array(nx.MultiGraph(ends), range(len(names)))

    def score(pairs, measures):
        with tempfile.NamedTemporaryFile("w") as file:
            file.writelines(f"{names[a]} {names[b]}\n" for a, b in pairs)
            file.flush()
            found = records(linkcast, "score", path, "--pairs", file.name, "--measures", measures)
        return [record["scores"] for record in found]

    pairs = random.Random(0).sample(list(itertools.permutations(graph, 2)), PAIRS)
    wanted = outside_scores(graph, events, pairs)
    found = score(pairs, ",".join(wanted))
    for name, scores in wanted.items():
        # NetworkX ends SimRank once no score moves by a hundred-thousandth.
        expect(name, [it[name] for it in found], scores, 2e-4 if name == "simrank" else 1e-8)

    # Louvain's result depends on its order, so only its modularity can be compared.
    pairs = list(itertools.combinations_with_replacement(graph, 2))
    together = zip(pairs, score(pairs, "community"), strict=True)
    groups = nx.Graph(pair for pair, it in together if it["community"] != 0)
    theirs = [nx.community.louvain_communities(graph, seed=seed) for seed in range(5)]
    modularity = np.mean([nx.community.modularity(graph, it) for it in theirs])
    expect("modularity", nx.community.modularity(graph, nx.connected_components(groups)), modularity, 0.05)

    [stats] = records(linkcast, "stats", path)
    expect("clustering", stats["clustering"], nx.average_clustering(graph), 1e-12)
    expect("diameter", stats["diameter"], nx.diameter(graph), 0)
    degrees = [degree for _, degree in graph.degree]
    ranges = {"alpha": [1, 30]}
    fit = powerlaw.Fit(degrees, discrete=True, estimate_discrete=False, parameter_ranges=ranges, verbose=0)
    # It measures the gap on one side of each degree and linkcast on both, so on a short and sparse
    # tail the two may choose differently.
    expect("power law x_min", stats["power_law"]["x_min"], fit.xmin, 0)
    expect("power law alpha", stats["power_law"]["alpha"], fit.power_law.alpha, 1e-3)


if __name__ == "__main__":
    for path in sys.argv[2:]:
        print(f"{path}: the largest relative error of each")
        compare(sys.argv[1], path)
