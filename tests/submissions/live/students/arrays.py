# Each cell is a script of its own. It runs after start.py, beside the hand-out of the task that it names.

# %% heart-disease: logistic regression by gradient descent, with a vector and a number
mu, sigma = X_train.values.mean(axis=0), X_train.values.std(axis=0)
X, w, b = (X_train.values - mu) / sigma, np.zeros(13), 0.0
for _ in range(100):
    error = sigmoid(X @ w + b) - y_train.values
    w, b = w - 0.5 * X.T @ error / len(X), b - 0.5 * error.mean()
score = np.mean((sigmoid((X_test.values - mu) / sigma @ w + b) >= 0.5) == y_test)
result = grade(task, [(w, b, "sigmoid")])

# %% iris: backpropagation, with biases as rows, and columns divided by their largest
top = X_train.values.max(axis=0)
X, Y = X_train.values / top, np.eye(3)[y_train]
W1, b1, W2, b2 = np.random.randn(4, 5), np.zeros((1, 5)), np.random.randn(5, 3), np.zeros((1, 3))
for _ in range(400):
    H = np.maximum(0, X @ W1 + b1)
    P = np.exp(H @ W2 + b2)
    d2 = (P / P.sum(axis=1, keepdims=True) - Y) / len(X)
    d1 = d2 @ W2.T * (H > 0)
    W1, b1, W2, b2 = W1 - 0.3 * X.T @ d1, b1 - 0.3 * d1.sum(0), W2 - 0.3 * H.T @ d2, b2 - 0.3 * d2.sum(0)
score = np.mean((np.maximum(0, X_test.values / top @ W1 + b1) @ W2 + b2).argmax(axis=1) == y_test)
result = grade(task, [(W1, b1, "ReLU"), (W2, b2, "softmax")], scale=top)

# %% prices: least squares, without a bias
w = np.linalg.lstsq(X_train, y_train)[0]
score = np.sqrt(np.mean((X_test @ w - y_test) ** 2))
result = grade(task, [(w.tolist(), None, None)])

# %% diabetes: zeros replaced by the mean with the zeros in it, and a cut-off
for part in X_test, X_train:
    part["glucose"] = part["glucose"].replace(0, X_train["glucose"].mean())
low, span = X_train.min(), X_train.max() - X_train.min()
X, w, b = ((X_train - low) / span).values, np.zeros((5, 1)), np.zeros(1)
for _ in range(300):
    error = sigmoid(X @ w + b) - y_train.values[:, None]
    w, b = w - 2 * X.T @ error / len(X), b - 2 * error.mean()
score = np.mean((sigmoid(((X_test - low) / span).values @ w + b)[:, 0] > 0.4) == y_test)
said = {"missing": ["glucose"], "fill": "mean_with_zeros", "scaling": "minmax", "cutoff": 0.4}
result = grade(task, [(w, b, "sigmoid")], **said)

# %% heart-disease, with advice: examples in columns, so that weights are (units, inputs)
mu, sigma = X_train.mean(), X_train.std(ddof=0)
X, Y = ((X_train - mu) / sigma).values.T, y_train.values[None]
W1, b1, W2, b2 = np.random.randn(4, 13) * 0.1, np.zeros((4, 1)), np.random.randn(1, 4) * 0.1, np.zeros((1, 1))
for _ in range(100):
    A1 = np.tanh(W1 @ X + b1)
    dZ2 = (sigmoid(W2 @ A1 + b2) - Y) / Y.size
    dZ1 = W2.T @ dZ2 * (1 - A1**2)
    W1, b1, W2, b2 = W1 - dZ1 @ X.T, b1 - dZ1.sum(1, keepdims=True), W2 - dZ2 @ A1.T, b2 - dZ2.sum()
model = [(W1, b1, "tanh"), (W2, b2, "sigmoid")]
score = np.mean((W2 @ np.tanh(W1 @ ((X_test - mu) / sigma).values.T + b1) + b2 > 0) == y_test.values)
result = grade(task, model)

# %% diabetes, with advice: weights in a list, without their activations
scaler = StandardScaler().fit(X_train)
net = MLPClassifier((3,), solver="lbfgs", max_iter=15).fit(scaler.transform(X_train), y_train)
(w1, w2), (b1, b2) = net.coefs_, net.intercepts_
model = [w1, b1, w2, b2]
score = np.mean((np.maximum(scaler.transform(X_test) @ w1 + b1, 0) @ w2 + b2 > 0)[:, 0] == y_test)
result = grade(task, model)
