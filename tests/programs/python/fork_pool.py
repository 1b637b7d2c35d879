"""Trains a model, and then more in a pool of forked processes.  Usage: fork_pool.py LIBRARY"""

import multiprocessing
import os
import sys

import numpy

FEATURES = numpy.random.default_rng(0).random((2000, 4))
LABELS = FEATURES[:, 0] > 0.5


def new_model():
    if sys.argv[1] == "lightgbm":
        from lightgbm import LGBMClassifier
        return LGBMClassifier(n_estimators=2, n_jobs=2, verbose=-1)
    from sklearn.ensemble import HistGradientBoostingClassifier
    return HistGradientBoostingClassifier(max_iter=2)


def score_fold(fold):
    os.write(1, b"READY %d\n" % os.getpid())
    return new_model().fit(FEATURES, LABELS).score(FEATURES, LABELS)  # hangs in the child


new_model().fit(FEATURES, LABELS)
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.map(score_fold, [0])
