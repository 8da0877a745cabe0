#!/bin/sh
# jq recipes. Run from the top of the repository.
set -eu

echo "The winning degree:"
resamp select-degree fixtures/auto.csv -y mpg -x horsepower --rule 1se --format json | jq '.selected[0].degree'

echo "The candidates that cannot be told from the best:"
resamp select-degree fixtures/auto.csv -y mpg -x horsepower --max-degree 5 --format json |
  jq -r '.curve[] | select(.diff_lower <= 0) | .candidate'

echo "The three rows that are predicted worst:"
resamp loocv fixtures/auto.csv -y mpg -x weight,year --format json --table predictions |
  jq -c '.predictions | sort_by(-(.actual - .predicted | fabs)) | .[:3][] | {line, actual, predicted}'

echo "Intervals by name:"
resamp bootstrap fixtures/auto.csv -y mpg -x weight,year --format json |
  jq -c '.summary | map({(.statistic): [.lower, .upper]}) | add'

echo "A gate, which fails unless the model surely beats the baseline, without warnings:"
resamp cv fixtures/iris.csv -y species -m lda --format json |
  jq -e '.summary[0].upper < .summary[0].baseline and .run.warnings == []'
