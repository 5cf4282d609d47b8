#!/usr/bin/env python3
"""The top pairs by resource allocation, with SuiteSparse GraphBLAS: graphblas_ra.py EDGES TOP

Prints the sum of their scores, and the seconds that took once the file was read.
"""

import json
import sys
import time

import graphblas as gb
import numpy as np


def top_score_sum(size: int, ends: np.ndarray, top: int) -> float:
    both = np.concatenate([ends, ends[:, ::-1]])
    links = gb.Matrix.from_coo(both[:, 0], both[:, 1], 1.0, nrows=size, ncols=size)
    weighted = (links @ (1.0 / links.reduce_rowwise().new()).new().diag()).new()
    scores = gb.Matrix(float, size, size)
    scores(~links.S) << weighted @ links
    values = gb.select.triu(scores, 1).new().to_coo(rows=False, columns=False, sort=False)[2]
    return float(np.partition(values, -top)[-top:].sum())


def main(path: str, top: int) -> None:
    names, ends = np.unique(np.loadtxt(path, dtype=np.int64, usecols=(0, 1)), return_inverse=True)
    ends = ends.reshape(-1, 2)
    ends = np.unique(np.sort(ends[ends[:, 0] != ends[:, 1]]), axis=0)
    # The library loads on first use, which is no part of scoring.
    top_score_sum(3, np.array([[0, 1], [1, 2]]), 1)
    started = time.perf_counter()
    total = top_score_sum(len(names), ends, top)
    print(json.dumps({"seconds": time.perf_counter() - started, "top_score_sum": total}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
