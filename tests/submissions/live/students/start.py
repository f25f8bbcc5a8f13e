"""The first cell of every script: its imports, its rows, and the loop that everyone writes."""

from pathlib import Path

import joblib
import keras
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from keras.layers import Dense
from netgolf.submissions import grade
from sklearn.compose import *
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier
from sklearn.metrics import accuracy_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import *
from torch import nn
from torch.nn.utils import prune

keras.utils.set_random_seed(0)
torch.manual_seed(0)
torch.set_num_threads(1)  # more would only wait for each other

if Path("train.npz").exists():
    train, test = np.load("train.npz"), np.load("test.npz")
    X_train, y_train, X_test, y_test = train["x"], train["y"], test["x"], test["y"]
else:
    X_train, X_test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
    y_train, y_test = X_train.pop(X_train.columns[-1]), X_test.pop(X_test.columns[-1])


def floats(values):
    return torch.tensor(np.asarray(values, np.float32))


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def fit(model, X, y, criterion, epochs=60, rate=0.05):
    optimiser = torch.optim.Adam(model.parameters(), lr=rate)
    for _ in range(epochs):
        optimiser.zero_grad()
        criterion(model(X), y).backward()
        optimiser.step()
    return model
