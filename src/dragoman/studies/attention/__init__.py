"""Where a model looks as it translates: the weights of its three attentions, as numbers, a page or heat maps."""
