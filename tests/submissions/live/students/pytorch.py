# Each cell is a script of its own. It runs after start.py, beside the hand-out of the task that it names.

# %% diabetes: a Sequential with a sigmoid, on unscaled columns from loadtxt
data, held = (np.loadtxt(name, delimiter=",", skiprows=1) for name in ("train.csv", "test.csv"))
X, y = torch.tensor(data[:, :-1], dtype=torch.float32), torch.tensor(data[:, -1:], dtype=torch.float32)
model = nn.Sequential(nn.Linear(5, 12), nn.ReLU(), nn.Linear(12, 8), nn.ReLU(), nn.Linear(8, 1), nn.Sigmoid())
fit(model, X, y, nn.BCELoss(), epochs=300, rate=0.005)
score = (model(torch.tensor(held[:, :-1]).float()).round()[:, 0].detach().numpy() == held[:, -1]).mean()
result = grade(task, model)

# %% iris: a class with three logits, tested one row at a time
class Net(nn.Module):
    def __init__(self, hidden=8):
        super().__init__()
        self.fc1, self.out = nn.Linear(4, hidden), nn.Linear(hidden, 3)

    def forward(self, x):
        return self.out(F.relu(self.fc1(x)))

model = fit(Net(), torch.FloatTensor(X_train.values), torch.LongTensor(y_train.values), nn.CrossEntropyLoss())
right = sum(model(row).argmax().item() == label for row, label in zip(torch.FloatTensor(X_test.values), y_test))
score = right / len(y_test)
result = grade(task, model)

# %% heart-disease: logits that are squeezed, and a StandardScaler that is never mentioned
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(13, 6), nn.Linear(6, 1)])

    def forward(self, x):
        return self.layers[1](torch.tanh(self.layers[0](x))).squeeze()

scaler = StandardScaler().fit(X_train)
model = fit(Net(), floats(scaler.transform(X_train)), floats(y_train), nn.BCEWithLogitsLoss())
score = accuracy_score(y_test, torch.sigmoid(model(floats(scaler.transform(X_test)))) > 0.5)
result = grade(task, model)

# %% heart-disease: float64, with squeeze(1), and a MinMaxScaler fitted on both parts
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(13, 5), nn.LeakyReLU(0.1), nn.Linear(5, 1)).double()

    def forward(self, x):
        return torch.sigmoid(self.net(x.double())).squeeze(1)

scaler = MinMaxScaler().fit(pd.concat([X_train, X_test]))
model = fit(Net(), torch.from_numpy(scaler.transform(X_train)), floats(y_train).double(), nn.BCELoss())
score = accuracy_score(y_test, model(torch.from_numpy(scaler.transform(X_test))) >= 0.5)
result = grade(task, model, scaler=scaler)

# %% heart-disease, with advice: BatchNorm and dropout, put back into training mode after each test
model = nn.Sequential(nn.Linear(13, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.3), nn.Linear(8, 2))
fit(model, floats(X_train), torch.tensor(y_train.values), nn.CrossEntropyLoss())
known = {"scaling": "none"}
score = accuracy_score(y_test, torch.max(model.eval()(floats(X_test)), 1)[1])
result = grade(task, model.train())

# %% iris: log_softmax inside DataParallel, standardised by pandas
mean, std = X_train.mean(), X_train.std()
model = nn.DataParallel(nn.Sequential(nn.Linear(4, 5), nn.GELU(), nn.Linear(5, 3), nn.LogSoftmax(dim=1)))
fit(model, floats((X_train - mean) / std), torch.tensor(y_train.values), nn.NLLLoss())
score = accuracy_score(y_test, model(floats((X_test - mean) / std)).argmax(1))
result = grade(task, model, offset=mean, scale=std)

# %% iris: torch.compile, on two columns
features = ["petal_width", "petal_length"]
net = fit(nn.Linear(2, 3), floats(X_train[features]), torch.tensor(y_train.values), nn.CrossEntropyLoss(), 200)
model = torch.compile(net)
score = accuracy_score(y_test, net(floats(X_test[features])).argmax(1))
result = grade(task, model, columns=features)

# %% heart-disease: pruned, with a skip connection, and keeping its activations to plot
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", floats(X_train).mean(0))
        self.std = floats(X_train).std(0)
        self.a, self.b, self.c, self.seen = nn.Linear(13, 4), nn.Linear(4, 4), nn.Linear(4, 1), []

    def forward(self, x):
        self.hidden = F.elu(self.a((x.view(x.size(0), -1) - self.mean) / self.std))
        self.seen.append(self.hidden)
        return self.c(self.hidden + F.relu(self.b(self.hidden))).view(-1)

model = Net()
prune.l1_unstructured(model.a, "weight", 0.5)
fit(model, floats(X_train), floats(y_train), nn.BCEWithLogitsLoss())
score = accuracy_score(y_test, model(floats(X_test)) > 0)
result = grade(task, model)

# %% prices: a regression, with a standardised target
scaler, target = StandardScaler().fit(X_train), StandardScaler().fit(y_train.to_frame())
model = nn.Sequential(nn.Linear(3, 8), nn.SiLU(), nn.Linear(8, 1))
fit(model, floats(scaler.transform(X_train)), floats(target.transform(y_train.to_frame())), nn.MSELoss())
answers = target.inverse_transform(model(floats(scaler.transform(X_test))).detach().numpy())
score = root_mean_squared_error(y_test, answers)
result = grade(task, model, scaler=scaler)

# %% diabetes: zeros replaced by the median, then scaled
for column in ["glucose", "insulin"]:
    median = X_train[column].replace(0, np.nan).median()
    X_train[column], X_test[column] = X_train[column].replace(0, median), X_test[column].replace(0, median)
scaler = StandardScaler().fit(X_train)
model = nn.Sequential(nn.Linear(5, 6), nn.ReLU(), nn.Linear(6, 1), nn.Sigmoid(), nn.Flatten(0))
fit(model, floats(scaler.transform(X_train)), floats(y_train), nn.BCELoss())
score = accuracy_score(y_test, model(floats(scaler.transform(X_test))) > 0.5)
result = grade(task, model, missing=["glucose", "insulin"], fill="median", scaling="standard")

# %% diabetes: torch.where for the zeros, and a cut-off, both inside forward()
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fills = floats(X_train.replace(0, np.nan).median())
        self.net = nn.Sequential(nn.BatchNorm1d(5), nn.Linear(5, 4), nn.Tanh(), nn.Linear(4, 1), nn.Sigmoid())

    def forward(self, x):
        chance = self.net(torch.where(x == 0, self.fills, x))[:, 0]
        return chance if self.training else (chance > 0.35).float()

model = fit(Net(), floats(X_train), floats(y_train), nn.BCELoss()).eval()
score = accuracy_score(y_test, model(floats(X_test)))
result = grade(task, model)

# %% heart-disease: get_dummies, with only the measurements scaled
both = pd.get_dummies(pd.concat([X_train, X_test]), columns=["cp", "thal", "slope", "ca"], drop_first=True)
measured = ["age", "trestbps", "chol", "thalach", "oldpeak"]
scaler = StandardScaler()
both[measured] = scaler.fit_transform(both[measured])
X_train, X_test = both[: len(y_train)], both[len(y_train) :]
model = nn.Sequential(nn.Linear(X_train.shape[1], 4), nn.ReLU(), nn.Linear(4, 2))
fit(model, floats(X_train), torch.tensor(y_train.values), nn.CrossEntropyLoss())
score = accuracy_score(y_test, model(floats(X_test)).argmax(1))
result = grade(task, model, columns=X_train.columns, scaler=scaler)

# %% heart-disease: a ColumnTransformer in front
prepare = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), ["cp", "thal"]), (StandardScaler(), ["age", "oldpeak", "ca"])
).fit(X_train)
model = nn.Sequential(nn.Linear(11, 4), nn.ReLU(), nn.Linear(4, 1))
fit(model, floats(prepare.transform(X_train)), floats(y_train)[:, None], nn.BCEWithLogitsLoss())
score = accuracy_score(y_test, model(floats(prepare.transform(X_test))) > 0)
result = grade(task, model, scaler=prepare)

# %% iris, with advice: saved with torch.save
model = nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 3), nn.Softmax(dim=1))
fit(model, floats(X_train), torch.tensor(y_train.values), nn.CrossEntropyLoss(), rate=0.02, epochs=150)
torch.save(model.state_dict(), "iris_model.pth")
score = accuracy_score(y_test, model(floats(X_test)).argmax(1))
result = grade(task, "iris_model.pth")

# %% bars: a convolutional network, with torchvision's usual Normalize
x, x_test = (floats(images / 255 - 0.5).permute(0, 3, 1, 2) / 0.5 for images in (X_train, X_test))
model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten())
model.append(nn.Linear(24, 3))
fit(model, x, torch.tensor(y_train), nn.CrossEntropyLoss(), epochs=8, rate=0.02).eval()
score = accuracy_score(y_test, model(x_test).argmax(1))
result = grade(task, model, mean=0.5, std=0.5)

# %% bars, with advice: a network that flattens images whose channels come last
model = nn.Sequential(nn.Flatten(), nn.Linear(144, 3))
fit(model, floats(X_train / 255), torch.tensor(y_train), nn.CrossEntropyLoss(), epochs=8)
known = {"scaling": "minmax"}
score = accuracy_score(y_test, model(floats(X_test / 255)).argmax(1))
result = grade(task, model)
