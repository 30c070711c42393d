"""Translation memories: approved pairs, their index, exact and near look-up, and corrections."""
