"""Trains models with scikit-learn, again and again."""

import os

from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neighbors import KNeighborsClassifier

features, labels = make_classification(20000, 30, random_state=0)
print("READY", os.getpid(), flush=True)
while True:
    HistGradientBoostingClassifier(max_iter=30).fit(features, labels)
    KMeans(16, n_init=1, max_iter=50, random_state=0).fit(features)
    KNeighborsClassifier().fit(features, labels).predict(features[:2000])
