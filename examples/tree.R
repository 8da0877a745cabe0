# An rpart tree as a model for resamp:
#   resamp select iris.csv -y species --command 'Rscript tree.R' --param depth=1..4

train <- read.csv(Sys.getenv("RESAMP_TRAIN"), stringsAsFactors = TRUE)
test <- read.csv(Sys.getenv("RESAMP_TEST"))
set.seed(as.integer(Sys.getenv("RESAMP_SEED")))

# The target is the last column. A level that training lacks counts as missing.
names(train)[ncol(train)] <- ".target"
for (name in names(Filter(is.character, test))) test[[name]] <- factor(test[[name]], levels(train[[name]]))

fit <- rpart::rpart(.target ~ ., train, maxdepth = as.integer(Sys.getenv("RESAMP_DEPTH", "30")))
predicted <- predict(fit, test)
if (is.matrix(predicted)) write.csv(predicted, row.names = FALSE) else writeLines(format(predicted, digits = 15))
