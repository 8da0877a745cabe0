"""A scikit-learn random forest as a model for resamp.

resamp select hitters.csv -y Salary --command 'python3 forest.py' --param leaf=1,5,25
"""

import os
import sys

import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor


def main() -> None:
    train, test = pd.read_csv(os.environ["RESAMP_TRAIN"]), pd.read_csv(os.environ["RESAMP_TEST"])
    target = train.pop(os.environ["RESAMP_TARGET"])
    features = pd.get_dummies(train)
    new = pd.get_dummies(test).reindex(columns=features.columns, fill_value=0)
    settings = {
        "min_samples_leaf": int(os.environ.get("RESAMP_LEAF", 1)),
        "random_state": int(os.environ["RESAMP_SEED"]),
    }
    if pd.api.types.is_numeric_dtype(target) and target.nunique() > 2:
        print(*RandomForestRegressor(**settings).fit(features, target).predict(new), sep="\n")
    else:
        forest = RandomForestClassifier(**settings).fit(features, target)
        pd.DataFrame(forest.predict_proba(new), columns=forest.classes_).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    main()
