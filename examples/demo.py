"""The whole job: compare every classifier on real digits, tune the best, and test it."""

import sapwood as sw

X, y = sw.datasets.load_mnist_127("train")
X_test, y_test = sw.datasets.load_mnist_127("test")

# Each model, with the grid to tune it on.
candidates = {
    "logistic": (sw.LogisticRegression(), {"l2": [0, 0.01, 0.1, 1]}),
    "naive Bayes": (sw.NaiveBayes(), {"priors": [None, [1 / 3] * 3]}),
    "LDA": (sw.LinearDiscriminantAnalysis(), {"shrinkage": [0, 0.1, 0.5]}),
    "QDA": (sw.QuadraticDiscriminantAnalysis(), {"shrinkage": [0, 0.1, 0.5]}),
    "neighbours": (sw.KNeighborsClassifier(25), {"n_neighbors": range(5, 200, 10)}),
    "tree": (sw.DecisionTreeClassifier(), {"cp": [0, 0.001, 0.003, 0.01, 0.03]}),
    "forest": (sw.RandomForestClassifier(), {"min_samples_leaf": [1, 10, 30, 60]}),
    "boosting": (sw.GradientBoostingClassifier(), {"max_depth": [2, 4, 6]}),
}
ranking = sw.compare({name: model for name, (model, _) in candidates.items()}, X, y, random_state=1)
print(ranking.drop("note"), end="\n\n")

winner = ranking["model"][0]
search = sw.GridSearch(*candidates[winner], random_state=1).fit(X, y)
print(f"The best is {winner}, tuned to {search.best_params_}. On held-out rows:", end="\n\n")
print(sw.metrics.confusion_matrix(y_test, search.predict(X_test)))

sw.plot.decision_regions(search, X_test, y_test).figure.savefig("demo.png")
print("\nSaved its decision regions to demo.png")
