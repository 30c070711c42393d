"""Other toolkits' models, in and out. Their differences are settings and a map of weights, never another model."""
