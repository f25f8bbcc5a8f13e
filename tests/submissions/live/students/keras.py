# Each cell is a script of its own. It runs after start.py, beside the hand-out of the task that it names.

# %% diabetes, with advice: model.add, a StandardScaler that is never mentioned, and evaluate()
scaler = StandardScaler()
X_train, X_test = scaler.fit_transform(X_train), scaler.transform(X_test)
model = keras.Sequential()
model.add(Dense(12, input_dim=5, activation="relu"))
model.add(Dense(1, activation="sigmoid"))
model.compile(loss="binary_crossentropy", optimizer=keras.optimizers.SGD(0.5), metrics=["accuracy"])
model.fit(X_train, y_train, epochs=20, batch_size=len(X_train), verbose=0)
known = {"missing": []}
_, score = model.evaluate(X_test, y_test, batch_size=len(X_test), verbose=0)
result = grade(task, model)

# %% iris: to_categorical, and an adapted Normalization in a functional model
normalise = keras.layers.Normalization()
normalise.adapt(X_train.values)
inputs = keras.Input((4,))
model = keras.Model(inputs, Dense(3, "softmax")(keras.layers.Dropout(0.1)(normalise(inputs))))
model.compile(keras.optimizers.SGD(1.0), "categorical_crossentropy")
model.fit(X_train, keras.utils.to_categorical(y_train), epochs=15, batch_size=100, verbose=0)
score = accuracy_score(y_test, np.argmax(model.predict(X_test, 50, verbose=0), axis=1))
result = grade(task, model)

# %% diabetes: an imputer and a RobustScaler beside the model, and a cut-off for recall
prepare = make_pipeline(SimpleImputer(missing_values=0, strategy="mean"), RobustScaler()).fit(X_train)
model = keras.Sequential([Dense(12, "relu"), Dense(1, "sigmoid")])
model.compile(keras.optimizers.SGD(0.5), "binary_crossentropy")
model.fit(prepare.transform(X_train), y_train, epochs=20, batch_size=len(X_train), verbose=0)
score = accuracy_score(y_test, model.predict(prepare.transform(X_test), len(X_test), verbose=0) > 0.4)
result = grade(task, model, scaler=prepare, cutoff=0.4)

# %% heart-disease: get_dummies of every category, and logits
columns = ["sex", "cp", "fbs", "restecg", "exang", "slope", "thal"]
both = pd.get_dummies(pd.concat([X_train, X_test]), columns=columns, dtype=float)
X_train, X_test = both[: len(y_train)], both[len(y_train) :]
scaler = MinMaxScaler().fit(X_train)
model = keras.Sequential([keras.Input(X_train.shape[1:]), Dense(1)])
model.compile(keras.optimizers.SGD(1.0), keras.losses.BinaryCrossentropy(from_logits=True))
model.fit(scaler.transform(X_train), y_train, epochs=20, batch_size=len(X_train), verbose=0)
score = accuracy_score(y_test, model.predict(scaler.transform(X_test), len(X_test), verbose=0) > 0)
result = grade(task, model, scaler=scaler)

# %% iris, with advice: compiled, but not yet trained
mean = X_train.mean()
X_train, X_test = X_train - mean, X_test - mean
model = keras.Sequential([Dense(3, "softmax", kernel_initializer="zeros")])
model.compile(keras.optimizers.SGD(0.1), "sparse_categorical_crossentropy")
score = model.built and accuracy_score(y_test, model.predict(X_test, 50, verbose=0).argmax(1))
result = grade(task, model, offset=mean)

# %% bars: a convolutional network that rescales its pixels
layers = [keras.layers.Rescaling(1 / 255), keras.layers.Conv2D(4, 3, activation="relu"), keras.layers.Flatten()]
model = keras.Sequential([keras.Input((6, 8, 3)), *layers, Dense(3, "softmax")])
model.compile(keras.optimizers.SGD(0.3), "sparse_categorical_crossentropy")
model.fit(X_train, y_train, epochs=8, batch_size=len(X_train), verbose=0)
score = accuracy_score(y_test, model.predict(X_test, len(X_test), verbose=0).argmax(1))
result = grade(task, model)
