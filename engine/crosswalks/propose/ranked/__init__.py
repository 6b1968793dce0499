"""The default mapping method. Start at `proposer.py`.

The shipped model reads features by position, and its file stores their names. Neither the order
nor the names can change without training it again. A constant that gives no reason for its value
is part of what the model was trained on.
"""
