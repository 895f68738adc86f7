"""Fits a random forest, and prints its accuracy."""

from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier

flowers, kinds = load_iris(return_X_y=True)
print(RandomForestClassifier(random_state=1).fit(flowers, kinds).score(flowers, kinds))
