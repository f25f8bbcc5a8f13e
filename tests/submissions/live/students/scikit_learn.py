# Each cell is a script of its own. It runs after start.py, beside the hand-out of the task that it names.

# %% iris: an MLP on the DataFrame, with the species as words
names = np.array(["setosa", "versicolor", "virginica"])
model = MLPClassifier((6,), solver="lbfgs", max_iter=60).fit(X_train, names[y_train])
score = model.score(X_test, names[y_test])
result = grade(task, model)

# %% heart-disease: a Pipeline on arrays
model = make_pipeline(StandardScaler(), MLPClassifier((8, 4), learning_rate_init=0.02, max_iter=30))
model.fit(X_train.values, y_train.values)
score = accuracy_score(y_test, model.predict(X_test.values))
result = grade(task, model)

# %% heart-disease: a grid search over some columns, in an order of its own
columns = ["thalach", "cp", "oldpeak", "ca", "sex"]
steps = Pipeline([("scale", "passthrough"), ("net", MLPClassifier(solver="lbfgs", max_iter=20))])
grid = {"scale": [MinMaxScaler(), StandardScaler()], "net__hidden_layer_sizes": [(2,), (4,)]}
model = GridSearchCV(steps, grid, cv=2).fit(X_train[columns], y_train)
score = model.score(X_test[columns], y_test)
result = grade(task, model)

# %% heart-disease: SelectKBest, PCA and a logistic regression
model = make_pipeline(SelectKBest(k=8), StandardScaler(), PCA(3), LogisticRegression()).fit(X_train, y_train)
score = model.score(X_test, y_test)
result = grade(task, model)

# %% iris: a Perceptron, with its scaler beside it
scaler = MaxAbsScaler().fit(X_train)
model = Perceptron().fit(scaler.transform(X_train), y_train)
score = model.score(scaler.transform(X_test), y_test)
result = grade(task, model, scaler=scaler)

# %% heart-disease: a RidgeClassifier
model = RidgeClassifier().fit(X_train, y_train)
score = model.score(X_test, y_test)
result = grade(task, model)

# %% prices: an MLPRegressor
model = make_pipeline(StandardScaler(), MLPRegressor(hidden_layer_sizes=(4,), solver="lbfgs", max_iter=60))
model.fit(X_train, y_train)
score = root_mean_squared_error(y_test, model.predict(X_test))
result = grade(task, model)

# %% diabetes: SimpleImputer for the zeros of some columns
zeros = make_column_transformer(
    (SimpleImputer(missing_values=0, strategy="median"), ["glucose", "insulin"]), remainder="passthrough"
)
model = make_pipeline(zeros, StandardScaler(), MLPClassifier((4,), solver="lbfgs", max_iter=15))
model.fit(X_train, y_train)
score = model.score(X_test, y_test)
result = grade(task, model)

# %% diabetes: zeros turned into NaN, for an imputer in the Pipeline
for part in X_train, X_test:
    part[["glucose", "insulin"]] = part[["glucose", "insulin"]].replace(0, np.nan)
model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression()).fit(X_train, y_train)
score = model.score(X_test, y_test)
result = grade(task, model, missing=["glucose", "insulin"])

# %% diabetes: a threshold tuned by cross-validation
steps = make_pipeline(StandardScaler(), LogisticRegression())
model = TunedThresholdClassifierCV(steps, scoring="recall_macro", cv=2, thresholds=20).fit(X_train, y_train)
score = model.score(X_test, y_test)
result = grade(task, model)

# %% heart-disease: a ColumnTransformer that scales, encodes and drops
numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
encoder = OneHotEncoder(drop="if_binary")
prepare = ColumnTransformer([("num", numbers, ["age", "oldpeak", "ca"]), ("cat", encoder, ["cp", "sex"])])
model = make_pipeline(prepare, MLPClassifier((3,), solver="lbfgs", max_iter=20)).fit(X_train, y_train)
score = model.score(X_test, y_test)
result = grade(task, model)

# %% heart-disease: get_dummies, unscaled
both = pd.get_dummies(pd.concat([X_train, X_test]), columns=["cp", "thal"], drop_first=True)
model = LogisticRegression(solver="liblinear").fit(both[: len(y_train)], y_train)
score = model.score(both[len(y_train) :], y_test)
result = grade(task, model)

# %% breast-cancer: the table's own words, through an imputer and two encoders
words = {name: dict(enumerate(task.column(name).categories)) for name in ("inv-nodes", "node-caps", "breast")}
X_train, X_test = (part.assign(**{c: part[c].map(words[c]) for c in words}) for part in (X_train, X_test))
encode = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
prepare = make_column_transformer(
    (encode, ["inv-nodes", "node-caps"]), (OrdinalEncoder(), ["breast"]), ("passthrough", ["deg-malig"])
)
model = make_pipeline(prepare, LogisticRegression()).fit(X_train, y_train)
score = model.score(X_test, y_test)
result = grade(task, model)

# %% heart-disease, with advice: dumped with joblib
model = make_pipeline(MinMaxScaler(), MLPClassifier((5,), "tanh", solver="lbfgs", max_iter=15))
joblib.dump(model.fit(X_train, y_train), "heart_model.joblib", compress=3)
score = model.score(X_test, y_test)
result = grade(task, "heart_model.joblib")

# %% iris, with advice: a search that kept no model
model = GridSearchCV(LogisticRegression(tol=0.01), {"C": [1, 10]}, cv=2, refit=False).fit(X_train, y_train)
score = model.refit and model.score(X_test, y_test)
result = grade(task, model)

# %% prices, with advice: a scaler of the target
network = make_pipeline(StandardScaler(), MLPRegressor(hidden_layer_sizes=(4,), solver="lbfgs", max_iter=30))
model = whole = TransformedTargetRegressor(network, transformer=MinMaxScaler()).fit(X_train, y_train)
score = root_mean_squared_error(y_test, whole.predict(X_test))
result = grade(task, model)

# %% bars: an MLP on flat images
model = MLPClassifier((4,), solver="lbfgs", max_iter=12).fit(X_train.reshape(-1, 144) / 255, y_train)
score = model.score(X_test.reshape(-1, 144) / 255, y_test)
result = grade(task, model)
