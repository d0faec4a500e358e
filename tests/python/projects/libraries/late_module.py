"""Nothing imports this before the snapshot."""

VALUE = 7
