"""The steps of `train`. Start reading at train.py, which joins them."""
