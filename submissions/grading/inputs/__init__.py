"""Working out how a model is fed: from its declaration, from its file, or by trying on the training rows."""
